/* A job's life: set-up or restore, slices (slices.h), the output phase, and the outcome. */
#include "gpu/runtime/runner.h"

#include "gpu/runtime/checkpoints.h"
#include "gpu/runtime/outcome.h"
#include "gpu/runtime/outputs.h"
#include "gpu/runtime/park_grace.h"
#include "gpu/runtime/run_control.h"
#include "gpu/runtime/slices.h"
#include "protocol/base/clock.h"
#include "protocol/base/memory.h"
#include "protocol/base/portable.h"
#include "protocol/kinds/kinds.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    job_run run;
    job_slot *slot;
    const job_request *request;
    run_control control;

    job_spec spec;
    job_inputs inputs;
    const simulation *kind; /* NULL until the spec is resolved */
    void *state;

    outputs files;
    checkpoints saves;
    allowance memory;
    allowance host_memory; /* of a job on a GPU */
    disk_meter disk;
} runner;

static bool keep_reading(void *run)
{
    return run_keep_going(run);
}

static bool count_reader_memory(void *run, int64_t change, failure *why)
{
    return run_count_memory(run, change, why);
}

/* The answer may have to wait for the daemon's disk. */
static resource_grant ask_for_disk(void *context, resource_request wanted)
{
    runner *const self = context;
    run_control_await_disk(&self->control);
    return self->request->ask_for_disk(self->request->context, wanted);
}

static void open_allowances(runner *self)
{
    const job_request *const request = self->request;
    const bool is_on_cpu = job_slot_device(self->slot)->type == BACKEND_CPU;
    const int64_t on_device = request->memory_bytes + (is_on_cpu ? request->host_bytes : 0);
    self->memory = allowance_of(RESOURCE_MEMORY, on_device, request->ask_for_memory, request->context);
    self->host_memory =
        allowance_of(RESOURCE_HOST_MEMORY, request->host_bytes, request->ask_for_memory, request->context);
    self->run.host_memory = is_on_cpu ? &self->memory : &self->host_memory;
    self->disk = (disk_meter){
        .quota = allowance_of(RESOURCE_DISK, 0, request->ask_for_disk != NULL ? ask_for_disk : NULL, self),
        .checkpoints = request->checkpoints,
    };
}

static void prepare(runner *self, job_slot *slot, const job_request *request)
{
    *self = (runner){
        .run = {.spec = &self->spec,
                .inputs = &self->inputs,
                .control = &self->control,
                .files = &self->files,
                .warnings = json_array()},
        .slot = slot,
        .request = request,
        .inputs = {request->inputs,
                   {.keep_going = keep_reading, .count_memory = count_reader_memory, .context = &self->run}},
        .files = {.folder = request->folder, .meter = &self->disk},
        .saves = {.run = &self->run,
                  .folder = request->checkpoints,
                  .min_seconds = request->checkpoint_seconds,
                  .outputs = {.run = &self->run, .files = &self->files, .folder = request->checkpoints}},
    };
    open_allowances(self);
    slot->streams[0].fault.code = FAIL_NONE;
    slot->streams[1].fault.code = FAIL_NONE;
}

/* Resolving parses the input files, which is host work. */
static bool read_spec(runner *self)
{
    job_run *const run = &self->run;
    if (!spec_read(&self->spec, self->request->spec, &run->why)) {
        return false;
    }
    if (spec_resolves_at_once(&self->spec)) {
        return spec_resolve(&self->spec, &self->inputs, &run->why);
    }
    run_begin_host_work(run);
    const bool is_resolved = spec_resolve(&self->spec, &self->inputs, &run->why);
    return run_end_host_work(run) && is_resolved;
}

static int64_t extra_bytes_granted(const runner *self)
{
    const int64_t wanted = (int64_t)self->spec.cost.extra_bytes;
    if (wanted == 0) {
        return 0;
    }
    const int64_t needed = (int64_t)self->spec.cost.memory_bytes;
    if (self->request->memory_bytes > 0) {
        return lesser(wanted, greater(self->request->memory_bytes - needed, 0));
    }
    return cost_grant_extra(wanted, (int64_t)device_memory_available(job_slot_device(self->slot)) - needed);
}

static void warn_of_skipped_files(runner *self)
{
    const output_kind *const kinds = self->spec.kind->outputs;
    for (int output = 0; kinds[output].name != NULL; output++) {
        if (output_in(self->spec.skipped, output)) {
            run_warn(&self->run, "file_skipped", "%s is left out for its size; name it in files to have it",
                     kinds[output].name);
        }
    }
}

static bool create(runner *self)
{
    warn_of_skipped_files(self);
    return self->kind->create(self->state, &self->run) && device_wait(self->run.stream);
}

static void destroy(runner *self)
{
    self->kind->destroy(self->state, &self->run);

    /* Without a wait the pool cannot tell that the memory is free, and never gives it back. */
    device_wait(self->run.stream);
}

/* A checkpoint may prove bad when part of it has been restored, so nothing is kept. */
static bool start_again(runner *self, const failure *flaw)
{
    destroy(self);
    memset(self->state, 0, self->kind->state_size);
    outputs_discard(&self->files);
    json_array_clear(self->run.warnings);
    run_warn(&self->run, "checkpoint_lost", "the job started again, since its checkpoint cannot be used: %s",
             flaw->detail);
    return create(self) && run_keep_going(&self->run);
}

static bool resume(runner *self)
{
    failure flaw = {0};
    if (!checkpoints_restore(&self->saves, &flaw)) {
        return flaw.code != FAIL_NONE && start_again(self, &flaw);
    }
    if (self->control.history.steps_done > 0) {
        run_control_report(&self->control);
    }
    return true;
}

static bool set_up(runner *self)
{
    job_run *const run = &self->run;
    if (self->slot->interrupt != INTERRUPT_NONE) {
        return run_keep_going(run); /* which records the reason, and is false */
    }
    if (!read_spec(self)) {
        return false;
    }
    self->files.kinds = self->spec.kind->outputs;
    self->disk.quota.reserved = (int64_t)ceil(self->spec.output_bytes);
    self->kind = self->request->find_simulation(self->spec.kind);
    self->state = must_allocate(self->kind->state_size);
    self->saves.kind = self->kind;
    self->saves.state = self->state;

    const bool fills_device = !cost_is_small(&self->spec.cost, job_slot_device(self->slot)->type);
    run->extra_bytes = extra_bytes_granted(self);
    run->stream = &self->slot->streams[fills_device];
    run->stream->memory = &self->memory;
    if (!create(self) || !resume(self)) {
        return false;
    }
    disk_meter_recount(&self->disk);
    return true;
}

/* The result, or NULL. */
static json_t *compute_and_finish(runner *self)
{
    if (!slices_run(&self->run, self->kind, self->state, &self->saves) || !run_keep_going(&self->run)) {
        return NULL;
    }
    self->control.phase = PHASE_OUTPUT;
    json_t *const result = self->kind->finish(self->state, &self->run);
    self->control.phase = PHASE_BETWEEN_SLICES;
    if (self->control.is_parked) {
        json_decref(result);
        return NULL;
    }
    return result;
}

/* Returns the outputs as a job's `files`, or NULL. Leaves no temporary file behind. */
static json_t *close_files(runner *self, bool has_result)
{
    json_t *const files = has_result ? outputs_commit(&self->files, &self->run.why) : NULL;
    outputs_discard(&self->files);
    if (self->control.is_grace_used_up) {
        park_grace_double(self->request->checkpoints);
    }
    return files;
}

static failure cause_of_failure(const runner *self)
{
    if (self->run.stream != NULL && self->run.stream->fault.code != FAIL_NONE) {
        return self->run.stream->fault;
    }
    /* A kind that is stopped to park may take that for a failure of its own. */
    failure cause = run_control_has_stopped(&self->control) ? self->control.interruption : self->run.why;
    if (cause.code == FAIL_UNSUPPORTED || cause.code == FAIL_TOO_LARGE) {
        cause.code = FAIL_INVALID; /* a job's error has one code for every fault in its spec */
    }
    return cause;
}

json_t *run_job(job_slot *slot, const job_request *request, failure *why)
{
    runner self;
    run_control *const control = &self.control;
    prepare(&self, slot, request);

    run_control_begin(control, &self.run, slot, request);
    const bool is_set_up = set_up(&self);
    control->phase = PHASE_BETWEEN_SLICES;
    const double setup_seconds = run_control_seconds(control);
    json_t *const result = is_set_up ? compute_and_finish(&self) : NULL;
    if (self.kind != NULL) {
        destroy(&self);
        self.run.stream->memory = NULL;
    }
    const double saved_progress = control->is_parked ? checkpoints_progress(&self.saves) : 0;
    run_control_end(control);

    /* After the device is released, so that a slow disk neither holds it up nor looks like a hang. */
    const double closing_began = clock_seconds();
    json_t *const files = close_files(&self, result != NULL);
    const double closing_seconds = clock_seconds() - closing_began;

    *why = cause_of_failure(&self);
    json_t *const outcome = job_outcome_to_json(&(job_outcome){
        .why = *why,
        .result = result,
        .files = files,
        .warnings = self.run.warnings,
        .is_parked = control->is_parked,
        .saved_progress = saved_progress,
        .work = self.run.work,
        .work_unit = self.run.work_unit,
        .run_seconds = control->run_seconds,
        .setup_seconds = setup_seconds,
        .compute_seconds = control->history.compute_seconds,
        .output_seconds = control->run_seconds - setup_seconds - control->compute_seconds + closing_seconds,
    });
    json_decref(result);
    json_decref(files);
    json_decref(self.run.warnings);
    json_decref(self.run.interim);
    free(self.state);
    spec_free(&self.spec);
    return outcome;
}
