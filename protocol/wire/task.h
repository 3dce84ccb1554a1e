/*
 * The files through which the daemon and a worker on a cluster's node talk. One sbatch is a submission, each
 * element of its array is a task, and a task runs its jobs one after another. In the submission's folder:
 *
 *   base        from the daemon: the keys that all of its specs share
 *   K.order     from the daemon, for task K: backend, checkpoint_s, has_quota, mark (a file to create when
 *               it starts), and jobs, each with id, spec, inputs, folder, checkpoints, attempts, run_s and
 *               timeout
 *   ID.cancel   from the daemon: job ID is not to run, or is to stop
 *   ID.grant    from the daemon: a report's need, and the answer to it as in resource.h
 *   ID.report   from the worker: attempt, device, task (Slurm's id), node, started_at, progress, interim,
 *               resumed_at (the progress of its checkpoint), run_s (of all attempts), compute_s,
 *               checkpoint_failures and the last checkpoint_warning (if there are any),
 *               need (the serial and bytes of its last request for disk),
 *               and at its end an outcome, as in message.h
 *   K.log       what the worker printed
 *
 * The daemon writes a cancel before it reads the report, and the worker writes a report before it looks for a
 * cancel. So a job that the daemon finds not to be running will never run.
 */
#pragma once

#include "protocol/base/failure.h"

#include <stdint.h>

typedef enum {
    TASK_BASE,
    TASK_ORDER,
    TASK_CANCEL,
    TASK_GRANT,
    TASK_REPORT,
    TASK_LOG
} task_file;

/* The caller frees it. */
char *task_path(const char *folder, task_file file, int64_t number);

/* NULL unless the file is there, and whole. */
json_t *task_read(const char *folder, task_file file, int64_t number);

/* A reader sees all of it or none. Nothing is synced: a lost file only means that the work is done again. */
bool task_write(const char *folder, task_file file, int64_t number, const json_t *content, failure *why);
