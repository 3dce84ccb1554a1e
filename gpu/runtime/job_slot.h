/* The place where one thread runs job after job: its streams, and what other threads may ask or see of it. */
#pragma once

#include "gpu/device/device.h"
#include "gpu/runtime/arbiter.h"

typedef enum {
    INTERRUPT_NONE,
    INTERRUPT_PARK, /* save the job, so that it can go on later, and stop */
    INTERRUPT_CANCEL
} interrupt_request;

typedef struct {
    arbiter *turns;
    device_stream streams[2]; /* [whether the job fills the device] */
    atomic_int interrupt;     /* an interrupt_request */

    /*
     * When the hang timer started, by clock_seconds. It is 0 while the job waits, and lies in the future
     * during host work.
     */
    _Atomic double hang_timer_start;
    double compute_seconds; /* of the last attempt */
} job_slot;

/* The slot must be zeroed, except that `interrupt` may be set already. */
bool job_slot_open(job_slot *slot, const device *owner, arbiter *turns, failure *why);
void job_slot_close(job_slot *slot);

static inline const device *job_slot_device(const job_slot *slot)
{
    return slot->streams[0].owner;
}

/* From any thread. A cancel is never replaced by a park. */
void job_slot_interrupt(job_slot *slot, interrupt_request request);

/* For how long the job has owed a sign of life. */
double job_slot_stalled_seconds(const job_slot *slot, double now);
