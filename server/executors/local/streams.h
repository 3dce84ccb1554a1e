/* The local executor's state, and the jobs on its devices' streams. */
#pragma once

#include "server/executors/local/pool.h"
#include "server/jobs/job.h"

typedef enum {
    GPU_UNKNOWN,
    GPU_WORKS,
    GPU_BOOTING, /* one may yet come up, and the daemon has just started */
    GPU_OVERDUE, /* the same, later */
    GPU_ABSENT
} gpu_availability;

/* Of the job that is on a stream. */
typedef struct {
    double waited_seconds;
    bool has_reported;     /* its progress, in this attempt */
    double passed_mark_at; /* the run time of its last report at or below its `progress_mark` */
} stream_state;

/* An assigned job's `assigned_to` is its worker, and `slot` its stream. It is queued while its spec loads. */
typedef struct {
    struct executor base;
    job_table *jobs;
    worker_pool *pool;
    gpu_availability placed_for;
    uv_timer_t progress_timer;
    stream_state streams[MAX_DEVICES][MAX_STREAMS];
} local_executor;

local_executor *local_executor_of(const job *subject);
worker *worker_of(const job *assigned);
stream_state *stream_state_of(const job *assigned);

/* Steps through the assigned jobs. Start with *cursor = 0. */
job *streams_next_job(const local_executor *self, int *cursor);

/* These ask a running job to stop at its next slice. One that is parked saves itself first. */
void stream_park(job *running);
void stream_cancel(job *running);
