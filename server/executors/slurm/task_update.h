/* Applies a task's reports, and its state in Slurm, to its jobs. */
#pragma once

#include "server/executors/slurm/cluster.h"

/* What a scan found of a task. Its state in Slurm is that from before the files were read. */
typedef struct {
    task *subject;
    json_t *cancels; /* the ids for which a cancel file was written */
    bool withdraws;  /* its order was deleted, so that no node can start it */
    bool is_over;
    bool is_pending_again;
    json_t *reports; /* of its jobs that have ended, and of the next one if it has any */
    char log_tail[200];
} task_snapshot;

/* May free the task. */
void task_update(cluster *self, const task_snapshot *found);

/* Returns all of a task's jobs to the front of the queue, in their order. */
void task_requeue_jobs(task *lost);
