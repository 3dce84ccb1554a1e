/* Drives one job from its spec to its outcome, in slices, on the calling thread. */
#pragma once

#include "gpu/device/allowance.h"
#include "gpu/device/device.h"
#include "gpu/runtime/arbiter.h"

typedef enum {
    INTERRUPT_NONE,
    INTERRUPT_PARK, /* save the job, so that it can go on later, and stop */
    INTERRUPT_CANCEL
} interrupt_request;

/* What a thread keeps from job to job, and what other threads may see of it. */
typedef struct {
    arbiter *turns;
    device_stream streams[2];  /* [whether the job fills the device] */
    atomic_int interrupt;      /* a summons: set it, then wake the arbiter */
    _Atomic double busy_since; /* by clock_seconds, since the job last showed life; 0 while it waits */
    double compute_seconds;    /* of the last attempt */
} job_slot;

typedef struct {
    const json_t *spec;
    json_t *inputs; /* a path for each key that names a file */
    const char *folder;
    int64_t memory_bytes;   /* of the device, reserved for it; or 0 where no daemon shares the device out */
    int64_t host_bytes;     /* reserved beside that */
    double seconds_allowed; /* or 0 for the spec's timeout */

    int64_t user; /* a number for the arbiter */

    /* A folder that outlasts attempts, from which the job goes on if it can; or NULL for no checkpoints. */
    const char *checkpoints;
    double checkpoint_seconds; /* the least time between two */

    /* May be NULL. */
    void (*on_progress)(void *context, double progress, double run_seconds, double compute_seconds);
    void (*on_checkpoint_failed)(void *context, json_t *warning);
    void (*on_overrun)(void *context); /* of a job that was taken for small: once, when it proves not to be */
    resource_asker *ask_for_memory;    /* without one, there is no limit */
    resource_asker *ask_for_disk;      /* likewise. The job begins with the estimate of its outputs */
    uint64_t (*choose_quota)(void *context); /* in place of the steps that make a slice */
    bool (*choose_to_save)(void *context);   /* after each slice, in place of the checkpoints' spacing */
    void *context;
} job_request;

/* Of a zeroed one, which may have been summoned since. */
bool job_slot_open(job_slot *place, const device *owner, arbiter *turns, failure *why);
void job_slot_close(job_slot *place);

/*
 * Returns "state", "result", "warnings", "error", "files", "timings" and "work", as a job has them.
 * After INTERRUPT_PARK the state may instead be "queued", with the "progress" that is saved, and "run_s".
 * After an error of `device_fault`, which is also left in `why`, the process can run nothing more.
 */
json_t *run_job(job_slot *place, const job_request *order, failure *why);

/* For the runner's own parts, beside what simulation.h offers. */
struct job_run;

double run_seconds_used(struct job_run *run);

/* Until the next run_keep_going, a slow disk neither holds up the device nor looks like a hang. */
void run_await_disk(struct job_run *run);
