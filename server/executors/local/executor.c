#include "server/executors/local/executor.h"

#include "protocol/base/memory.h"
#include "server/executors/local/dispatch.h"
#include "server/executors/local/explain.h"
#include "server/executors/local/messages.h"
#include "server/executors/local/placement.h"
#include "server/store/records.h"

#include <inttypes.h>
#include <stdlib.h>

static const uint64_t STORE_PROGRESS_MS = 2000;

static const worker_pool *pool_of(const executor *base)
{
    return ((const local_executor *)base)->pool;
}

/* --- Its lifetime --- */

static bool adopt(executor *base, job *found, const char *submission, int task, failure *why)
{
    (void)base;
    (void)submission;
    (void)task;
    return fail(why, FAIL_CONFLICT, NULL,
                "Slurm may be running job %" PRId64 "; start with --executor slurm until its jobs have ended",
                found->entry.id);
}

static void store_progress(uv_timer_t *timer)
{
    const local_executor *const self = timer->data;
    int cursor = 0;
    for (const job *assigned = NULL; (assigned = streams_next_job(self, &cursor)) != NULL;) {
        if (assigned->run_seconds > 0) {
            records_note_progress(self->jobs->store, assigned->entry.id, assigned->progress,
                                  assigned->earlier_seconds + assigned->run_seconds);
        }
    }
}

static void start(executor *base)
{
    local_executor *const self = (local_executor *)base;
    uv_timer_start(&self->progress_timer, store_progress, STORE_PROGRESS_MS, STORE_PROGRESS_MS);
}

static void stop(executor *base)
{
    local_executor *const self = (local_executor *)base;
    pool_stop(self->pool);
    uv_timer_stop(&self->progress_timer);
    store_progress(&self->progress_timer);
    int cursor = 0;
    for (job *assigned = NULL; (assigned = streams_next_job(self, &cursor)) != NULL;) {
        if (assigned->cancelling) {
            job_end_cancelled(assigned);
        }
    }
}

static void close_executor(executor *base)
{
    local_executor *const self = (local_executor *)base;
    pool_close(self->pool);
    close_and_free(&self->progress_timer);
}

/* --- Running jobs --- */

static backend choose_backend(const executor *base, const job *waiting)
{
    return placement_choose((const local_executor *)base, waiting);
}

static void dispatch(executor *base)
{
    dispatch_jobs((local_executor *)base);
}

static void park_all(executor *base)
{
    int cursor = 0;
    for (job *assigned = NULL; (assigned = streams_next_job((local_executor *)base, &cursor)) != NULL;) {
        if (assigned->state == JOB_RUNNING && !assigned->entry.is_stopping) {
            stream_park(assigned);
        }
    }
}

static bool has_jobs_to_park(const executor *base)
{
    int cursor = 0;
    return streams_next_job((const local_executor *)base, &cursor) != NULL;
}

static void cancel(executor *base, job *assigned)
{
    (void)base;
    if (assigned->state == JOB_RUNNING && !assigned->table->runtime->stopping) {
        stream_cancel(assigned);
    } else {
        job_end_cancelled(assigned);
    }
}

static void release(executor *base, job *assigned, json_t *outcome)
{
    (void)base;
    (void)outcome;
    scheduler_release(worker_of(assigned)->load, assigned->slot);
}

static void requeue(executor *base, job *assigned, bool was_running)
{
    const job_table *const jobs = ((local_executor *)base)->jobs;
    scheduler_release(worker_of(assigned)->load, assigned->slot);
    if (was_running) {
        records_requeue_job(jobs->store, assigned->entry.id, assigned->progress, assigned->earlier_seconds);
        cleanup_empty_trash(jobs->cleanup);
    }
}

/* --- Reporting --- */

static double sum_progress(const executor *base, const job *parent)
{
    const local_executor *const self = (const local_executor *)base;
    double sum = 0;
    int cursor = 0;
    for (const job *assigned = NULL; (assigned = streams_next_job(self, &cursor)) != NULL;) {
        sum += assigned->parent == parent ? assigned->progress : 0;
    }
    return sum;
}

static void get_capacity(const executor *base, capacity *offered)
{
    const worker_pool *const pool = pool_of(base);
    offered->default_backend = pool_default_backend(pool);
    for (backend type = 0; type < DEVICE_BACKENDS; type++) {
        offered->largest_memory[type] = scheduler_largest_memory(pool->loads, pool->size, type);
    }
    offered->host_memory = scheduler_host_memory(pool->loads, pool->size);
}

static json_t *describe_devices(const executor *base)
{
    return pool_describe(pool_of(base));
}

static bool is_healthy(const executor *base, failure *why)
{
    return pool_is_healthy(pool_of(base), why);
}

static const char *missing_gpu(const executor *base)
{
    return pool_missing_gpu(pool_of(base));
}

static const executor_ops LOCAL_OPS = {
    .has_streams = true,
    .adopt = adopt,
    .start = start,
    .stop = stop,
    .close = close_executor,
    .choose_backend = choose_backend,
    .dispatch = dispatch,
    .park_all = park_all,
    .has_jobs_to_park = has_jobs_to_park,
    .cancel = cancel,
    .release = release,
    .requeue = requeue,
    .explain_wait = local_explain_wait,
    .annotate_row = local_annotate_row,
    .sum_progress = sum_progress,
    .get_capacity = get_capacity,
    .describe_devices = describe_devices,
    .is_healthy = is_healthy,
    .missing_gpu = missing_gpu,
};

executor *local_executor_open(job_table *jobs, failure *why)
{
    local_executor *const self = must_allocate(sizeof *self);
    self->base.ops = &LOCAL_OPS;
    self->jobs = jobs;
    self->pool = pool_open(jobs->runtime, messages_listener(self), why);
    if (self->pool == NULL) {
        free(self);
        return NULL;
    }
    uv_timer_init(&jobs->runtime->loop, &self->progress_timer);
    self->progress_timer.data = self;
    return &self->base;
}
