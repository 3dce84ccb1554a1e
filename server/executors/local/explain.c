#include "server/executors/local/explain.h"

#include "protocol/base/json_text.h"
#include "protocol/base/text.h"
#include "server/jobs/wait_reason.h"

static json_t *explain_external_memory(const char *code, const job *waiting, const device_load *load)
{
    return wait_reason(code, "it waits for %s of memory, and other programs leave only %s",
                       phrase_of_bytes((double)waiting->entry.memory_bytes).text,
                       phrase_of_bytes((double)load->memory_available).text);
}

json_t *local_explain_wait(const struct executor *base, const job *queued)
{
    if (queued->phase == PHASE_ASSIGNED) {
        return queued->table->is_paused ? wait_reason_paused() : wait_reason("turn", "it is about to start");
    }
    const worker_pool *const pool = ((const local_executor *)base)->pool;
    int device = 0;
    failure error;
    switch (scheduler_find_obstacle(&queued->entry, pool->loads, pool->size, &device)) {
    case OBSTACLE_NO_DEVICE:
        return wait_reason("no_gpu", "it waits for a GPU, and there is none: %s", pool_missing_gpu(pool));
    case OBSTACLE_DEVICE_DOWN:
        worker_is_healthy(&pool->workers[device], &error);
        return wait_reason("device_down", "%s", error.detail);
    case OBSTACLE_EXTERNAL_MEMORY:
        return explain_external_memory("memory", queued, &pool->loads[device]);
    case OBSTACLE_RESERVED_MEMORY:
        return wait_reason("memory", "it waits for memory that running jobs have reserved");
    case OBSTACLE_SUSPECT:
        return wait_reason("turn", "a worker died, and the jobs that it had are going on one at a time");
    case OBSTACLE_TURN:
        break;
    }
    return wait_reason("turn", "other jobs are ahead of it");
}

void local_annotate_row(const struct executor *base, const job *subject, json_t *row)
{
    if (subject->phase != PHASE_WAITING || job_state_named(json_string_at(row, "state")) != JOB_QUEUED) {
        return;
    }
    const worker_pool *const pool = ((const local_executor *)base)->pool;
    int device = 0;
    if (scheduler_find_obstacle(&subject->entry, pool->loads, pool->size, &device) ==
        OBSTACLE_EXTERNAL_MEMORY) {
        json_array_append_new(json_object_get(row, "warnings"),
                              explain_external_memory("waiting_for_memory", subject, &pool->loads[device]));
    }
}
