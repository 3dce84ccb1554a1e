#include "server/executors/local/placement.h"

#include "protocol/base/clock.h"

/*
 * For this long after the daemon's start, a job that is part done waits for a GPU that may yet come up. On
 * the CPU it might have to begin again, and would replace its checkpoint.
 */
static const double BOOT_SECONDS = 300;

static gpu_availability availability_of(const worker_pool *pool)
{
    if (pool_default_backend(pool) == BACKEND_CUDA) {
        return GPU_WORKS;
    }
    if (!pool_expects_gpu(pool)) {
        return GPU_ABSENT;
    }
    return clock_seconds() - pool->runtime->started_at < BOOT_SECONDS ? GPU_BOOTING : GPU_OVERDUE;
}

static bool fits(const worker_pool *pool, const job *subject, backend type)
{
    const int64_t largest = scheduler_largest_memory(pool->loads, pool->size, type);
    return largest == 0 || job_memory_on(subject, type) <= largest;
}

static bool should_use_gpu(const worker_pool *pool, const job *subject)
{
    switch (availability_of(pool)) {
    case GPU_WORKS:
        return fits(pool, subject, BACKEND_CUDA) || !fits(pool, subject, BACKEND_CPU);
    case GPU_BOOTING:
        return !fits(pool, subject, BACKEND_CPU) || (subject->progress > 0 && !job_is_on_cpu(subject));
    case GPU_OVERDUE:
        return !fits(pool, subject, BACKEND_CPU);
    case GPU_UNKNOWN:
    case GPU_ABSENT:
        break;
    }
    return false;
}

backend placement_choose(const local_executor *self, const job *subject)
{
    if (subject->requested_backend != BACKEND_AUTO) {
        return subject->requested_backend;
    }
    return should_use_gpu(self->pool, subject) ? BACKEND_CUDA : BACKEND_CPU;
}

static bool is_misplaced(const job *subject)
{
    return placement_choose(local_executor_of(subject), subject) != subject->entry.share->type;
}

static void move_if_waiting(job *subject)
{
    if (subject->phase == PHASE_WAITING && is_misplaced(subject)) {
        job_move_to_chosen_backend(subject);
    }
}

void placement_review(local_executor *self)
{
    const gpu_availability availability = availability_of(self->pool);
    if (availability == self->placed_for) {
        return;
    }
    self->placed_for = availability;
    job_table_for_each(self->jobs, move_if_waiting);
    int cursor = 0;
    for (job *assigned = NULL; (assigned = streams_next_job(self, &cursor)) != NULL;) {
        if (assigned->state != JOB_RUNNING && is_misplaced(assigned)) {
            self->placed_for = GPU_UNKNOWN; /* to review again, once it has started and can be parked */
        } else if (is_misplaced(assigned) && !assigned->entry.is_stopping) {
            stream_park(assigned);
        }
    }
}
