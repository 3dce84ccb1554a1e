#include "gpu/runtime/runner.h"

#include "gpu/runtime/checkpoints.h"
#include "gpu/runtime/outputs.h"
#include "gpu/runtime/simulation.h"
#include "protocol/base/clock.h"
#include "protocol/base/json_text.h"
#include "protocol/base/memory.h"
#include "protocol/base/portable.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

static const double SLICE_SECONDS = 0.010;
static const double FIXED_SECONDS = 0.0005; /* that a slice may take, however few its steps */
static const double REPORT_SECONDS = 0.1;
static const double ALONE_SECONDS = 10;      /* for which an exclusive job may keep another user waiting */
static const double SMALL_RUN_SECONDS = 0.1; /* after which a job is not small, whatever its estimate */
static const double MAX_GROWTH = 4;          /* of one slice over the last */

struct runner {
    job_run run;
    job_slot *place;
    const job_request *order;
    job_spec spec;
    job_inputs inputs;
    const simulation *kind;
    void *state;
    outputs files;
    job_history history; /* over all attempts */
    checkpoints saves;
    allowance memory;
    allowance host_memory; /* of a job on a GPU */
    disk_meter disk;
    failure interruption; /* a cancel, timeout or write error, which outranks whatever it causes */
    bool is_setting_up;
    bool is_writing; /* its outputs, in the kind's `record` or `finish` */
    bool has_overrun;
    bool is_parked;
    bool has_left; /* the arbiter, for good */

    arbiter_client pass;
    double run_seconds; /* of this attempt, up to counted_at, less the waits for a pass */
    double counted_at;
    double compute_seconds; /* of this attempt */
    double host_seconds;    /* the rest of the run time, as far as the arbiter has been charged for it */
    double reported_at;
};

/* The run time so far. Asking for it also shows that the job is alive. */
static double run_seconds(struct runner *self)
{
    const double now = clock_seconds();
    self->run_seconds += now - self->counted_at;
    self->counted_at = now;
    atomic_store(&self->place->busy_since, now);
    return self->run_seconds;
}

double run_seconds_used(job_run *run)
{
    return run_seconds(run->runner);
}

static double progress_of(const struct runner *self)
{
    return self->run.steps > 0 ? (double)self->history.steps_done / (double)self->run.steps : 0;
}

static bool is_summoned(const struct runner *self, interrupt_request wanted)
{
    return atomic_load(&self->place->interrupt) == (int)wanted;
}

static void charge_for_host(struct runner *self)
{
    const double uncharged = run_seconds(self) - self->compute_seconds - self->host_seconds;
    if (uncharged > 0) {
        arbiter_charge_host(self->place->turns, &self->pass, uncharged);
        self->host_seconds += uncharged;
    }
}

static void enter(struct runner *self, access_mode type)
{
    atomic_store(&self->place->busy_since, 0);
    arbiter_acquire(self->place->turns, &self->pass, type, &self->place->interrupt);
    self->counted_at = clock_seconds();
    atomic_store(&self->place->busy_since, self->counted_at);
}

static void leave(struct runner *self)
{
    charge_for_host(self);
    atomic_store(&self->place->busy_since, 0);
    arbiter_release(self->place->turns, &self->pass);
    self->has_left = true;
}

void run_await_disk(job_run *run)
{
    struct runner *const self = run->runner;
    atomic_store(&self->place->busy_since, 0);
    if (self->pass.type != ACCESS_EXCLUSIVE) {
        arbiter_wait_for_disk(self->place->turns, &self->pass);
    }
}

static bool stays_alone(struct runner *self)
{
    if (self->pass.type != ACCESS_EXCLUSIVE) {
        return false;
    }
    if (self->run_seconds < ALONE_SECONDS || !arbiter_has_other_user(self->place->turns, &self->pass)) {
        return true;
    }
    run_warn(&self->run, "shared", "after %.0f s the device was shared with another user's job",
             self->run_seconds);
    return false;
}

static void report_overrun(struct runner *self)
{
    const job_request *const order = self->order;
    if (order->on_overrun != NULL && !self->has_overrun && self->run_seconds > SMALL_RUN_SECONDS) {
        self->has_overrun = true;
        order->on_overrun(order->context);
    }
}

/*
 * Otherwise a job parks only between slices: a checkpoint that has begun must be whole, and outputs that are
 * dropped must be written again. One that has overrun drops them, since it may have the stream for small
 * jobs.
 */
static bool can_park_unsaved(const struct runner *self)
{
    return self->is_setting_up || (self->is_writing && self->has_overrun);
}

/* Goes to the back of the line, unless the job has the device to itself, and says whether to go on. */
static bool line_up(struct runner *self, access_mode type)
{
    charge_for_host(self);
    report_overrun(self);
    if (!stays_alone(self)) {
        enter(self, type);
    }
    const double allowed =
        self->order->seconds_allowed > 0 ? self->order->seconds_allowed : self->spec.timeout.value;
    if (run_seconds(self) > allowed && allowed > 0) {
        return fail(&self->interruption, FAIL_TIMEOUT, NULL,
                    "the job used up its time when it was %.3g%% done", 100 * progress_of(self));
    }
    const int summoned = atomic_load(&self->place->interrupt); /* once, as a park may become a cancel */
    if (summoned == INTERRUPT_CANCEL) {
        return fail(&self->interruption, FAIL_CANCELLED, NULL, "cancelled");
    }
    if (summoned == INTERRUPT_PARK && can_park_unsaved(self)) {
        self->is_parked = true;
        return false;
    }
    return outputs_check(&self->files, &self->interruption);
}

bool run_keep_going(job_run *run)
{
    return line_up(run->runner, ACCESS_SHARED);
}

static bool keep_reading(void *context)
{
    return run_keep_going(context);
}

FILE *run_output(job_run *run, int output)
{
    return outputs_open(&run->runner->files, output, &run->why);
}

static bool count_for_reader(void *context, int64_t change, failure *why)
{
    return run_count_memory(context, change, why);
}

void run_warn(job_run *run, const char *code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    json_t *const detail = json_vsprintf(format, arguments);
    va_end(arguments);
    json_array_append_new(run->runner->history.warnings,
                          json_pack("{s:s, s:o}", "code", code, "detail", detail));
}

static void warn_of_skipped_files(struct runner *self)
{
    const output_kind *const kinds = self->spec.kind->outputs;
    for (int output = 0; kinds[output].name != NULL; output++) {
        if (output_in(self->spec.skipped, output)) {
            run_warn(&self->run, "file_skipped", "%s is left out for its size; name it in files to have it",
                     kinds[output].name);
        }
    }
}

static void report_progress(struct runner *self)
{
    const job_request *const order = self->order;
    self->reported_at = clock_seconds();
    if (order->on_progress != NULL) {
        order->on_progress(order->context, progress_of(self), run_seconds(self), self->compute_seconds);
    }
}

static bool create(struct runner *self)
{
    warn_of_skipped_files(self);
    return self->kind->create(self->state, &self->run) && device_wait(self->run.stream);
}

static void destroy(struct runner *self)
{
    self->kind->destroy(self->state, &self->run);

    /* Or the pool cannot tell that the memory is free, and never gives it back. */
    device_wait(self->run.stream);
}

/* A checkpoint may prove bad when part of it has been restored, so nothing is kept. */
static bool start_again(struct runner *self, const failure *flaw)
{
    destroy(self);
    memset(self->state, 0, self->kind->state_size);
    outputs_discard(&self->files);
    json_array_clear(self->history.warnings);
    run_warn(&self->run, "checkpoint_lost", "the job started again, since its checkpoint cannot be used: %s",
             flaw->detail);
    return create(self) && run_keep_going(&self->run);
}

static bool resume(struct runner *self)
{
    failure flaw = {0};
    if (!checkpoints_restore(&self->saves, self->state, &self->history, &flaw)) {
        return flaw.code != FAIL_NONE && start_again(self, &flaw);
    }
    if (self->history.steps_done > 0) {
        report_progress(self);
    }
    return true;
}

static int64_t extra_bytes_of(const struct runner *self)
{
    const int64_t wanted = (int64_t)self->spec.cost.extra_bytes;
    if (wanted == 0) {
        return 0;
    }
    const int64_t needed = (int64_t)self->spec.cost.memory_bytes;
    if (self->order->memory_bytes > 0) {
        return lesser(wanted, greater(self->order->memory_bytes - needed, 0));
    }
    return cost_grant_extra(wanted, (int64_t)device_memory_available(self->place->streams[0].owner) - needed);
}

static bool set_up(struct runner *self)
{
    job_run *const run = &self->run;
    if (!spec_read(&self->spec, self->order->spec, &run->why) ||
        !spec_resolve(&self->spec, &self->inputs, &run->why)) {
        return false;
    }
    self->files =
        (outputs){.kinds = self->spec.kind->outputs, .folder = self->order->folder, .meter = &self->disk};
    self->disk.room.reserved = (int64_t)ceil(self->spec.output_bytes);
    self->kind = simulation_for(self->spec.kind);
    run->extra_bytes = extra_bytes_of(self);
    self->state = must_allocate(self->kind->state_size);

    run->stream =
        &self->place->streams[!cost_is_small(&self->spec.cost, self->place->streams[0].owner->type)];
    run->stream->memory = &self->memory;
    if (!create(self) || !resume(self)) {
        return false;
    }
    disk_meter_recount(&self->disk);
    return true;
}

static bool is_time_to_save(const struct runner *self)
{
    const job_request *const order = self->order;
    if (order->checkpoints == NULL || self->history.steps_done >= self->run.steps) {
        return false;
    }
    return order->choose_to_save != NULL ? order->choose_to_save(order->context)
                                         : checkpoints_are_due(&self->saves);
}

static void forget_warning(struct runner *self, const char *code)
{
    json_t *const warnings = self->history.warnings;
    for (size_t i = json_array_size(warnings); i-- > 0;) {
        if (strcmp(json_string_at(json_array_get(warnings, i), "code"), code) == 0) {
            json_array_remove(warnings, i);
        }
    }
}

/* A job that cannot be saved goes on, and its warning tells of the latest failure. */
static void save(struct runner *self)
{
    const job_request *const order = self->order;
    json_t *const warnings = self->history.warnings;
    failure flaw = {0};
    checkpoints_save(&self->saves, self->state, &self->history, &flaw);
    if (flaw.code == FAIL_NONE) {
        return;
    }
    forget_warning(self, "checkpoint_failed");
    run_warn(&self->run, "checkpoint_failed", "no checkpoint could be saved when the job was %.3g%% done: %s",
             100 * progress_of(self), flaw.detail);
    if (order->on_checkpoint_failed != NULL) {
        order->on_checkpoint_failed(order->context, json_array_get(warnings, json_array_size(warnings) - 1));
    }
}

/* A slice that its kind cut short, to write a file, says nothing against the quota. */
static double next_quota(double quota, uint64_t steps, double seconds)
{
    const double seconds_of_steps = fmax(seconds - FIXED_SECONDS, seconds / 8);
    const double fitting = (double)steps * SLICE_SECONDS / fmax(seconds_of_steps, 1e-7);
    return fmin(fitting, fmax(quota, MAX_GROWTH * (double)steps));
}

static bool record(struct runner *self)
{
    self->is_writing = true;
    const bool recorded = self->kind->record == NULL || self->kind->record(self->state, &self->run);
    self->is_writing = false;
    return recorded && !self->is_parked;
}

/* The result, or NULL. */
static json_t *finish(struct runner *self)
{
    self->is_writing = true;
    json_t *const result = self->kind->finish(self->state, &self->run);
    self->is_writing = false;
    if (self->is_parked) {
        json_decref(result);
        return NULL;
    }
    return result;
}

static bool compute(struct runner *self)
{
    job_run *const run = &self->run;
    const job_request *const order = self->order;
    const double estimate = self->spec.cost.seconds[run->stream->owner->type];
    double quota = (double)run->steps * fmin(1, SLICE_SECONDS / 2 / estimate);

    while (self->history.steps_done < run->steps) {
        if (!line_up(self, run->stream->fills_device ? ACCESS_TURN : ACCESS_SHARED)) {
            return false;
        }
        if (is_summoned(self, INTERRUPT_PARK)) {
            save(self);
            self->is_parked = true;
            return false;
        }
        const uint64_t asked =
            order->choose_quota != NULL ? order->choose_quota(order->context) : (uint64_t)ceil(quota);
        double seconds = 0;
        device_start_timer(run->stream);
        const uint64_t steps = self->kind->step(self->state, run, self->history.steps_done, asked);
        if (!device_stop_timer(run->stream, &seconds)) {
            return false;
        }
        self->history.steps_done += steps;
        self->history.compute_seconds += seconds;
        self->compute_seconds += seconds;
        arbiter_charge(self->place->turns, &self->pass, seconds);
        quota = next_quota(quota, steps, seconds);

        if (!record(self)) {
            return false;
        }
        if (clock_seconds() - self->reported_at >= REPORT_SECONDS) {
            report_progress(self);
        }
        if (is_time_to_save(self)) {
            save(self);
        }
    }
    return true;
}

static json_t *milliseconds(double seconds)
{
    return json_real(round(fmax(seconds, 0) * 1e6) / 1e3);
}

static json_t *work_of(const struct runner *self)
{
    const double count = self->run.work;
    const double seconds = self->history.compute_seconds;
    json_t *const rate = seconds > 0 ? json_real(round(count / seconds)) : json_null();
    return json_pack("{s:s, s:o, s:o}", "unit", self->run.work_unit, "count",
                     count < 0x1p63 ? json_integer((json_int_t)count) : json_real(count), "per_second", rate);
}

static failure cause_of_failure(const struct runner *self)
{
    if (self->run.stream != NULL && self->run.stream->fault.code != FAIL_NONE) {
        return self->run.stream->fault;
    }
    /* A kind that is stopped to park may take that for a failure of its own. */
    const bool was_stopped = self->interruption.code != FAIL_NONE || self->is_parked;
    failure cause = was_stopped ? self->interruption : self->run.why;
    if (cause.code == FAIL_UNSUPPORTED || cause.code == FAIL_TOO_LARGE) {
        cause.code = FAIL_INVALID; /* a job's error has one code for every fault in its spec */
    }
    return cause;
}

/* A result is kept only with its files. */
static json_t *outcome_of(const failure *why, json_t *result, json_t *files)
{
    const bool failed = why->code != FAIL_NONE && why->code != FAIL_CANCELLED;
    const char *const otherwise = why->code == FAIL_NONE ? "done" : "cancelled";
    return json_pack("{s:s, s:O?, s:o?, s:o}", "state", failed ? "failed" : otherwise, "result",
                     files != NULL ? result : NULL, "error", failed ? failure_to_json(why) : NULL, "files",
                     files != NULL ? json_incref(files) : json_array());
}

/* The answer may have to wait for the daemon's disk. */
static resource_grant ask_for_disk(void *context, resource_request request)
{
    struct runner *const self = context;
    if (!self->has_left) {
        run_await_disk(&self->run);
    }
    return self->order->ask_for_disk(self->order->context, request);
}

static void open_allowances(struct runner *self)
{
    const job_request *const order = self->order;
    const bool is_on_cpu = self->place->streams[0].owner->type == BACKEND_CPU;
    const int64_t on_device = order->memory_bytes + (is_on_cpu ? order->host_bytes : 0);
    self->memory = allowance_of(RESOURCE_MEMORY, on_device, order->ask_for_memory, order->context);
    self->host_memory =
        allowance_of(RESOURCE_HOST_MEMORY, order->host_bytes, order->ask_for_memory, order->context);
    self->run.host_memory = is_on_cpu ? &self->memory : &self->host_memory;
    self->disk = (disk_meter){
        .room = allowance_of(RESOURCE_DISK, 0, order->ask_for_disk != NULL ? ask_for_disk : NULL, self),
        .checkpoints = order->checkpoints};
}

static void prepare(struct runner *self, job_slot *place, const job_request *order)
{
    *self = (struct runner){
        .run = {.spec = &self->spec, .inputs = &self->inputs, .runner = self},
        .place = place,
        .order = order,
        .inputs = {order->inputs,
                   {.keep_going = keep_reading, .count_memory = count_for_reader, .context = &self->run}},
        .history = {.warnings = json_array()},
        .saves = {&self->run, order->checkpoints, order->checkpoint_seconds,
                  .outputs = {&self->run, &self->files, .folder = order->checkpoints}},
        .is_setting_up = true,
        .pass = {order->user, .priority = (int)json_integer_value(json_object_get(order->spec, "priority"))},
        .reported_at = clock_seconds(),
    };
    open_allowances(self);
    place->streams[0].fault.code = FAIL_NONE;
    place->streams[1].fault.code = FAIL_NONE;
}

json_t *run_job(job_slot *place, const job_request *order, failure *why)
{
    struct runner self;
    prepare(&self, place, order);

    enter(&self, json_is_true(json_object_get(order->spec, "exclusive")) ? ACCESS_EXCLUSIVE : ACCESS_SHARED);
    const bool is_set_up = is_summoned(&self, INTERRUPT_NONE) ? set_up(&self) : run_keep_going(&self.run);
    self.is_setting_up = false;
    const double setup_seconds = run_seconds(&self);
    const bool computed = is_set_up && compute(&self) && run_keep_going(&self.run);
    json_t *const result = computed ? finish(&self) : NULL;
    if (self.kind != NULL) {
        destroy(&self);
        self.run.stream->memory = NULL;
    }
    const double saved_progress = self.is_parked ? checkpoints_progress(&self.saves) : 0;
    leave(&self);

    /* Without a pass, so that a slow disk neither holds up the device nor looks like its hanging. */
    const double sync_began = clock_seconds();
    json_t *const files = result != NULL ? outputs_commit(&self.files, &self.run.why) : NULL;
    outputs_discard(&self.files);
    const double output_seconds =
        self.run_seconds - setup_seconds - self.compute_seconds + clock_seconds() - sync_began;

    *why = cause_of_failure(&self);
    json_t *const outcome = outcome_of(why, result, files);
    if (self.is_parked && why->code == FAIL_NONE) {
        json_object_update_new(outcome, json_pack("{s:s, s:f, s:f}", "state", "queued", "progress",
                                                  saved_progress, "run_s", self.run_seconds));
    }
    json_object_set_new(outcome, "warnings", self.history.warnings);
    json_object_set_new(outcome, "timings",
                        json_pack("{s:o, s:o, s:o}", "setup_ms", milliseconds(setup_seconds), "compute_ms",
                                  milliseconds(self.history.compute_seconds), "output_ms",
                                  milliseconds(output_seconds)));
    json_object_set_new(outcome, "work", files != NULL ? work_of(&self) : json_null());
    place->compute_seconds = self.compute_seconds;
    json_decref(result);
    json_decref(files);
    free(self.state);
    spec_free(&self.spec);
    return outcome;
}

bool job_slot_open(job_slot *place, const device *owner, arbiter *turns, failure *why)
{
    place->turns = turns;
    for (int fills = 0; fills < 2; fills++) {
        if (!device_stream_open(&place->streams[fills], owner, fills)) {
            *why = place->streams[fills].fault;
            return false;
        }
    }
    return true;
}

void job_slot_close(job_slot *place)
{
    device_stream_close(&place->streams[0]);
    device_stream_close(&place->streams[1]);
}
