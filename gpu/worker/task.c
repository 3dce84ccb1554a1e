#include "gpu/worker/task.h"

#include "gpu/kinds/simulations.h"
#include "protocol/base/clock.h"
#include "protocol/base/files.h"
#include "protocol/base/json_text.h"
#include "protocol/base/memory.h"
#include "protocol/wire/task.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const double REPORT_SECONDS = 1;
static const struct timespec GRANT_POLL = {.tv_nsec = 50000000};

typedef struct {
    job_slot *slot;
    const char *folder;
    const json_t *order;
    json_t *base;
    device hardware;
    failure *why;

    /* Of the job that is running. */
    int64_t id;
    json_t *report;
    double earlier_seconds;
    double reported_at;
    json_int_t needs; /* its requests for disk so far */
    bool is_superseded;
} task;

static bool is_cancelled(const task *self)
{
    char *const path = task_path(self->folder, TASK_CANCEL, self->id);
    const bool is_marked = access(path, F_OK) == 0;
    free(path);
    return is_marked || (access(self->folder, F_OK) != 0 && errno == ENOENT);
}

/* A node that was given up for dead may come back, to find that another has the job. */
static bool send_report(task *self)
{
    json_t *const latest = task_read(self->folder, TASK_REPORT, self->id);
    self->is_superseded |= json_integer_at(latest, "attempt") > json_integer_at(self->report, "attempt");
    json_decref(latest);
    self->reported_at = clock_seconds();
    if (self->is_superseded) {
        return fail(self->why, FAIL_CONFLICT, NULL, "job %lld has been started again elsewhere",
                    (long long)self->id);
    }
    return task_write(self->folder, TASK_REPORT, self->id, self->report, self->why);
}

/* A request to park is left as it is, since that ends the whole task. */
static void stop_if_unwanted(task *self)
{
    if (self->is_superseded || is_cancelled(self)) {
        atomic_compare_exchange_strong(&self->slot->interrupt, &(int){INTERRUPT_NONE}, INTERRUPT_CANCEL);
    }
}

static void note_progress(void *context, progress_report report)
{
    task *const self = context;
    if (report.compute_seconds == 0) {
        json_object_set_new(self->report, "resumed_at", json_real(report.progress));
    }
    json_object_update_new(self->report,
                           json_pack("{s:f, s:f, s:f, s:O*}", "progress", report.progress, "run_s",
                                     self->earlier_seconds + report.run_seconds, "compute_s",
                                     report.compute_seconds, "interim", report.interim));
    if (report.compute_seconds == 0 || clock_seconds() - self->reported_at >= REPORT_SECONDS) {
        send_report(self);
        stop_if_unwanted(self);
    }
}

static void note_checkpoint_failure(void *context, json_t *warning)
{
    task *const self = context;
    const json_int_t count = json_integer_at(self->report, "checkpoint_failures") + 1;
    json_object_update_new(
        self->report, json_pack("{s:I, s:O}", "checkpoint_failures", count, "checkpoint_warning", warning));
}

/* Only the daemon knows what the user's other jobs have written, so the job waits until it answers. */
static resource_grant ask_for_disk(void *context, resource_request request)
{
    task *const self = context;
    const json_int_t serial = (json_integer_at(self->report, "attempt") << 32) + ++self->needs;
    json_object_set_new(self->report, "need",
                        json_pack("{s:I, s:I}", "serial", serial, "bytes", (json_int_t)request.bytes));
    resource_grant grant = {0};
    if (!send_report(self)) {
        grant.refusal = *self->why;
        return grant;
    }
    while (!is_cancelled(self)) {
        json_t *const answer = task_read(self->folder, TASK_GRANT, self->id);
        const bool is_answered =
            json_equal(json_object_get(answer, "need"), json_object_get(self->report, "need"));
        grant = resource_grant_from_json(json_object_get(answer, "grant"), request.type);
        json_decref(answer);
        if (is_answered) {
            return grant;
        }
        nanosleep(&GRANT_POLL, NULL);
    }
    stop_if_unwanted(self);
    grant.bytes = 0;
    fail(&grant.refusal, FAIL_CANCELLED, NULL, "cancelled");
    return grant;
}

static json_t *run_attempt(task *self, const json_t *job)
{
    const double timeout = json_number_at(job, "timeout");
    json_t *const spec = json_copy(self->base);
    json_object_update(spec, json_object_get(job, "spec"));
    char *const folder =
        must_format("%s/%lld", json_string_at(job, "folder"), json_integer_at(self->report, "attempt"));
    const job_request request = {
        .spec = spec,
        .find_simulation = simulation_for,
        .inputs = json_object_get(job, "inputs"),
        .folder = folder,
        .seconds_allowed = timeout > 0 ? fmax(timeout - self->earlier_seconds, 1e-9) : 0,
        .checkpoints = json_string_at(job, "checkpoints"),
        .checkpoint_seconds = json_number_at(self->order, "checkpoint_s"),
        .on_progress = note_progress,
        .on_checkpoint_failed = note_checkpoint_failure,
        .ask_for_disk = json_true_at(self->order, "has_quota") ? ask_for_disk : NULL,
        .context = self,
    };
    stop_if_unwanted(self);
    json_t *const outcome = run_job(self->slot, &request, self->why);
    atomic_compare_exchange_strong(&self->slot->interrupt, &(int){INTERRUPT_CANCEL}, INTERRUPT_NONE);
    free(folder);
    json_decref(spec);
    return outcome;
}

static task_ending report_end(task *self, json_t *outcome)
{
    const bool is_parked = strcmp(json_string_at(outcome, "state"), "queued") == 0;
    if (self->why->code == FAIL_DEVICE_FAULT) {
        json_decref(outcome);
        return TASK_FAILED;
    }
    if (is_parked) {
        json_object_set_new(self->report, "run_s",
                            json_real(self->earlier_seconds + json_number_at(outcome, "run_s")));
    }
    json_object_set_new(self->report, "compute_s", json_real(self->slot->compute_seconds));
    json_object_set_new(self->report, "outcome", outcome);
    if (!send_report(self)) {
        return TASK_FAILED;
    }
    return is_parked ? TASK_PARKED : TASK_FINISHED;
}

static void begin_report(task *self, json_int_t attempt)
{
    const device *const hardware = &self->hardware;
    // clang-format off
    self->report = json_pack(
        "{s:I, s:{s:s, s:s, s:i, s:i}, s:s?, s:s?, s:I, s:f}",
        "attempt", attempt,
        "device", "backend", BACKEND_NAMES[hardware->type], "name", hardware->name, "index", 0, "stream", 0,
        "task", getenv("GPUSIM_TASK"),
        "node", getenv("SLURMD_NODENAME"),
        "started_at", (json_int_t)clock_microseconds_since_1970(),
        "run_s", self->earlier_seconds);
    // clang-format on
}

/* Slurm starts a task again after a pre-emption or a node's failure, so the job may have a report already. */
static task_ending run_unless_ended(task *self, const json_t *job)
{
    self->id = json_integer_at(job, "id");
    json_t *const earlier = task_read(self->folder, TASK_REPORT, self->id);
    const char *const state = json_string_at(json_object_get(earlier, "outcome"), "state");
    const bool has_ended = state != NULL && strcmp(state, "queued") != 0;
    const json_int_t attempts =
        earlier != NULL ? json_integer_at(earlier, "attempt") : json_integer_at(job, "attempts");
    self->earlier_seconds = json_number_at(earlier != NULL ? earlier : job, "run_s");
    json_decref(earlier);
    if (has_ended || is_cancelled(self)) {
        return TASK_FINISHED;
    }
    if (self->slot->interrupt == INTERRUPT_PARK) {
        return TASK_PARKED;
    }
    begin_report(self, attempts + 1);
    const task_ending ending = send_report(self) ? report_end(self, run_attempt(self, job)) : TASK_FAILED;
    json_decref(self->report);
    return ending;
}

static task_ending run_jobs(task *self)
{
    const backend type =
        strcmp(json_string_at(self->order, "backend"), "cuda") == 0 ? BACKEND_CUDA : BACKEND_CPU;
    arbiter turns;
    arbiter_init(&turns);
    if (!device_open(&self->hardware, type, 0, self->why) ||
        !job_slot_open(self->slot, &self->hardware, &turns, self->why)) {
        return TASK_FAILED;
    }
    const json_t *const jobs = json_object_get(self->order, "jobs");
    task_ending ending = TASK_FINISHED;
    for (size_t i = 0; i < json_array_size(jobs) && ending == TASK_FINISHED; i++) {
        ending = run_unless_ended(self, json_array_get(jobs, i));
    }
    job_slot_close(self->slot);
    return ending;
}

task_ending task_run(job_slot *slot, const char *folder, int64_t index, failure *why)
{
    json_t *const order = task_read(folder, TASK_ORDER, index);
    task self = {slot, folder, order, task_read(folder, TASK_BASE, 0), .why = why};
    task_ending ending = TASK_FAILED;
    if (order == NULL || self.base == NULL) {
        fail(why, FAIL_NOT_FOUND, NULL,
             "%s has no order for this task: it was withdrawn, or this node cannot see it", folder);
    } else if (file_write(json_string_at(order, "mark"), "", why)) {
        ending = run_jobs(&self);
    }
    json_decref(self.base);
    json_decref(order);
    return ending;
}
