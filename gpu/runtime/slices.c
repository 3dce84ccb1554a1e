#include "gpu/runtime/slices.h"

#include "gpu/runtime/run_control.h"
#include "protocol/base/json_text.h"

#include <math.h>
#include <string.h>

static const double SLICE_SECONDS = 0.010;
static const double OVERHEAD_SECONDS = 0.0005; /* that a slice may take, however few its steps */
static const double MAX_GROWTH = 4;            /* of one slice over the last */

/* Sizes the next slice to 10 ms. An early return from step() must not lower the cap on growth. */
static double next_quota(double quota, uint64_t steps, double seconds)
{
    const double seconds_of_steps = fmax(seconds - OVERHEAD_SECONDS, seconds / 8);
    const double fitting = (double)steps * SLICE_SECONDS / fmax(seconds_of_steps, 1e-7);
    return fmin(fitting, fmax(quota, MAX_GROWTH * (double)steps));
}

static bool is_time_to_save(const run_control *control, const checkpoints *saves)
{
    const job_request *const request = control->request;
    if (request->checkpoints == NULL || control->history.steps_done >= control->run->steps) {
        return false;
    }
    return request->choose_to_save != NULL ? request->choose_to_save(request->context)
                                           : checkpoints_are_due(saves);
}

static void remove_warning(json_t *warnings, const char *code)
{
    for (size_t i = json_array_size(warnings); i-- > 0;) {
        if (strcmp(json_string_at(json_array_get(warnings, i), "code"), code) == 0) {
            json_array_remove(warnings, i);
        }
    }
}

/* A job that cannot be saved goes on, with a warning about the latest failure. */
static void save(job_run *run, checkpoints *saves)
{
    failure flaw = {0};
    checkpoints_save(saves, &flaw);
    if (flaw.code == FAIL_NONE) {
        return;
    }
    remove_warning(run->warnings, "checkpoint_failed");
    run_warn(run, "checkpoint_failed", "no checkpoint could be saved when the job was %.3g%% done: %s",
             100 * run_control_progress(run->control), flaw.detail);
    const job_request *const request = run->control->request;
    if (request->on_checkpoint_failed != NULL) {
        json_t *const warning = json_array_get(run->warnings, json_array_size(run->warnings) - 1);
        request->on_checkpoint_failed(request->context, warning);
    }
}

/* Host work within a step counts towards the slice's length, or the job could seldom be saved. */
static bool step(job_run *run, const simulation *kind, void *state, double *quota)
{
    run_control *const control = run->control;
    const job_request *const request = control->request;
    const uint64_t asked =
        request->choose_quota != NULL ? request->choose_quota(request->context) : (uint64_t)ceil(*quota);
    const double before = control->compute_seconds + control->host_seconds;
    run_control_begin_step(control);
    const uint64_t steps = kind->step(state, run, control->history.steps_done, asked);
    if (!run_control_end_step(control)) {
        return false;
    }
    control->history.steps_done += steps;
    *quota = next_quota(*quota, steps, control->compute_seconds + control->host_seconds - before);
    return run->why.code == FAIL_NONE;
}

static bool record(job_run *run, const simulation *kind, void *state)
{
    run->control->phase = PHASE_OUTPUT;
    const bool is_recorded = kind->record == NULL || kind->record(state, run);
    run->control->phase = PHASE_BETWEEN_SLICES;
    return is_recorded && !run->control->is_parked;
}

bool slices_run(job_run *run, const simulation *kind, void *state, checkpoints *saves)
{
    run_control *const control = run->control;
    const double estimate = run->spec->cost.seconds[run->stream->owner->type];
    double quota = (double)run->steps * fmin(1, SLICE_SECONDS / 2 / estimate);

    while (control->history.steps_done < run->steps) {
        if (!run_control_await_slice(control)) {
            return false;
        }
        if (control->slot->interrupt == INTERRUPT_PARK) {
            save(run, saves);
            control->is_parked = true;
            return false;
        }
        if (!step(run, kind, state, &quota) || !record(run, kind, state)) {
            return false;
        }
        run_control_report_if_due(control);
        if (is_time_to_save(control, saves)) {
            save(run, saves);
        }
    }
    return true;
}
