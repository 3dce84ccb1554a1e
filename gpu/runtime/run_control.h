/*
 * When a running job may use the device, what its time counts as, and when it must stop.
 *
 * Every wait for the device and every check for a cancel, park or timeout goes through here. It also defines
 * simulation.h's run_keep_going, run_begin_host_work and run_end_host_work.
 */
#pragma once

#include "gpu/runtime/job_request.h"
#include "gpu/runtime/job_slot.h"

/* Decides what a request to park does. */
typedef enum {
    PHASE_SET_UP,         /* stops at once: nothing is lost */
    PHASE_BETWEEN_SLICES, /* the runner saves the job, and a checkpoint that has begun is finished */
    PHASE_STEP,           /* in the kind's `step`: stops unsaved after a grace period */
    PHASE_OUTPUT          /* in its `record` or `finish`: likewise */
} run_phase;

/* The totals over all attempts, which a checkpoint keeps. */
typedef struct {
    uint64_t steps_done;
    double compute_seconds;
} job_history;

typedef struct run_control {
    job_run *run;
    job_slot *slot;
    const job_request *request;
    arbiter_client client;
    job_history history;

    run_phase phase;
    int host_work_depth;
    bool has_overrun;  /* it was taken for small, and has run for too long */
    bool has_released; /* the device, for good */

    failure interruption; /* a cancel, timeout or write error, which outranks whatever it causes */
    bool is_parked;
    double park_deadline;  /* by clock_seconds; 0 until the grace period has begun */
    bool is_grace_used_up; /* it parked for that reason */

    /* Of this attempt. */
    double run_seconds; /* up to counted_at, less the waits for the device */
    double counted_at;
    double compute_seconds;
    double host_seconds; /* the rest of the run time, as far as the arbiter has been told of it */
    double reported_at;
} run_control;

/* Waits until the job may begin. run_control_end must follow. */
void run_control_begin(run_control *self, job_run *run, job_slot *slot, const job_request *request);
void run_control_end(run_control *self);

/* Waits for the next slice's turn. False as for run_keep_going. */
bool run_control_await_slice(run_control *self);

/* Enclose the kind's `step`, and count its device time. The second is false after a fault or a stop. */
void run_control_begin_step(run_control *self);
bool run_control_end_step(run_control *self);

/* Until the next run_keep_going, a slow disk neither holds up the device nor looks like a hang. */
void run_control_await_disk(run_control *self);

/* The run time so far. Asking for it also restarts the hang timer. */
double run_control_seconds(run_control *self);

/* From 0 to 1. */
double run_control_progress(const run_control *self);

void run_control_report(run_control *self);
void run_control_report_if_due(run_control *self);

static inline bool run_control_has_stopped(const run_control *self)
{
    return self->interruption.code != FAIL_NONE || self->is_parked;
}
