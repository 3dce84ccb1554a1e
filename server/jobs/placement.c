/* Whether a job waits for a GPU or for the CPU. For "auto" that changes when a GPU comes up after the daemon.
 */
#include "protocol/base/clock.h"
#include "server/jobs/job.h"

#include <search.h>

/*
 * For so long after the daemon's start, a job that is part done waits for a GPU that may yet come up. On the
 * CPU it might have to begin again, and would replace its checkpoint.
 */
static const double BOOT_SECONDS = 300;

static gpu_outlook outlook_of(const queue *self)
{
    const service *const daemon = self->owner;
    if (fleet_choose(daemon->fleet, BACKEND_AUTO) == BACKEND_CUDA) {
        return GPU_WORKS;
    }
    if (!fleet_expects_gpu(daemon->fleet)) {
        return GPU_ABSENT;
    }
    return clock_seconds() - daemon->started_at < BOOT_SECONDS ? GPU_BOOTING : GPU_OVERDUE;
}

static bool is_on_cpu(const job *self)
{
    return self->place.owner != NULL && self->place.owner->type == BACKEND_CPU;
}

/* On the CPU, what a job needs of the host is part of its memory. */
static int64_t memory_on(const job *self, backend type)
{
    const int64_t on_device = self->place.memory_bytes - (is_on_cpu(self) ? self->place.host_bytes : 0);
    return on_device + (type == BACKEND_CPU ? self->place.host_bytes : 0);
}

static bool fits(const job *self, backend type)
{
    fleet *const devices = self->owner->owner->fleet;
    const int64_t largest = largest_memory(fleet_loads(devices), fleet_size(devices), type);
    return largest == 0 || memory_on(self, type) <= largest;
}

static bool is_for_gpu(const job *self)
{
    if (self->asked != BACKEND_AUTO) {
        return self->asked == BACKEND_CUDA;
    }
    switch (outlook_of(self->owner)) {
    case GPU_WORKS:
        return fits(self, BACKEND_CUDA) || !fits(self, BACKEND_CPU);
    case GPU_BOOTING:
        return !fits(self, BACKEND_CPU) || (self->progress > 0 && !is_on_cpu(self));
    case GPU_OVERDUE:
        return !fits(self, BACKEND_CPU);
    case GPU_UNKNOWN:
    case GPU_ABSENT:
        break;
    }
    return false;
}

static share *share_of(queue *self, user *who, backend type)
{
    for (backend each = 0; each < DEVICE_BACKENDS && !who->is_enrolled; each++) {
        scheduler_enrol(&self->waiting, &who->shares[each], each);
    }
    who->is_enrolled = true;
    return &who->shares[type];
}

bool placement_choose(job *self)
{
    const backend type = is_for_gpu(self) ? BACKEND_CUDA : BACKEND_CPU;
    share *const chosen = share_of(self->owner, self->who, type);
    const bool has_moved = chosen != self->place.owner;
    self->place.memory_bytes = memory_on(self, type);
    self->place.small = self->is_small_on[type] && !self->place.has_overrun;
    self->place.owner = chosen;
    return has_moved;
}

void placement_note_needs(job *self, const job_needs *needs)
{
    self->asked = needs->asked;
    for (backend type = 0; type < DEVICE_BACKENDS; type++) {
        self->is_small_on[type] = needs->small[type] && self->owner->cluster == NULL;
    }
    self->place.priority = needs->priority;
    self->place.is_exclusive = needs->is_exclusive;
    self->place.memory_bytes = needs->memory_bytes;
    self->place.extra_bytes = needs->extra_bytes;
    self->place.host_bytes = needs->host_bytes;
    self->estimated_seconds = needs->seconds[fleet_choose(self->owner->owner->fleet, needs->asked)];
}

static bool is_misplaced(const job *self)
{
    return is_for_gpu(self) == is_on_cpu(self);
}

static void move_if_waiting(const void *node, VISIT visit, int depth)
{
    (void)depth;
    job *const self = *(job *const *)node;
    if ((visit == postorder || visit == leaf) && self->phase == WAITING && is_misplaced(self)) {
        scheduler_remove(&self->owner->waiting, &self->place);
        placement_choose(self);
        scheduler_add(&self->owner->waiting, &self->place, false, self->place.since);
    }
}

void placement_review(queue *self)
{
    const gpu_outlook outlook = outlook_of(self);
    if (outlook == self->outlook) {
        return;
    }
    self->outlook = outlook;
    twalk(self->jobs, move_if_waiting);
    int cursor = 0;
    for (job *running = NULL; (running = running_next(self, &cursor)) != NULL;) {
        if (running->phase == LOADING && is_misplaced(running)) {
            self->outlook = GPU_UNKNOWN; /* so as to look again, once it can be parked */
        } else if (is_misplaced(running) && !running->place.is_leaving) {
            running_summon(running, "park");
        }
    }
}
