#include "gpu/runtime/job_slot.h"

#include "protocol/base/clock.h"

bool job_slot_open(job_slot *slot, const device *owner, arbiter *turns, failure *why)
{
    slot->turns = turns;
    for (int fills = 0; fills < 2; fills++) {
        if (!device_stream_open(&slot->streams[fills], owner, fills)) {
            *why = slot->streams[fills].fault;
            return false;
        }
    }
    return true;
}

void job_slot_close(job_slot *slot)
{
    device_stream_close(&slot->streams[0]);
    device_stream_close(&slot->streams[1]);
}

void job_slot_interrupt(job_slot *slot, interrupt_request request)
{
    if (slot->interrupt != INTERRUPT_CANCEL) {
        slot->interrupt = (int)request;
    }

    /* Host work that ignores the request counts as a hang, so its timer starts now. */
    double start = slot->hang_timer_start;
    const double now = clock_seconds();
    while (start > now && !atomic_compare_exchange_weak(&slot->hang_timer_start, &start, now)) {
    }
    arbiter_wake(slot->turns);
}

double job_slot_stalled_seconds(const job_slot *slot, double now)
{
    const double start = slot->hang_timer_start;
    return start > 0 && start < now ? now - start : 0;
}
