/*
 * What an executor implements. It takes waiting jobs out of the scheduler, marks them PHASE_ASSIGNED and runs
 * them. It reports what happens through attempt.h and job_end, which decide whether a job is retried.
 */
#pragma once

#include "server/jobs/needs.h"

struct executor;
struct job;

typedef struct {
    /* Jobs run side by side on a device, so the scheduler's rules for small jobs and suspects apply. */
    bool has_streams;

    /* --- Its lifetime --- */

    /* Before `start`, in order of ids: takes over a waiting job that an earlier daemon left in a submission.
     */
    bool (*adopt)(struct executor *self, struct job *found, const char *submission, int task, failure *why);
    void (*start)(struct executor *self);
    void (*stop)(struct executor *self);

    /* Once the store and the thread pool are idle. */
    void (*close)(struct executor *self);

    /* --- Running jobs --- */

    /* The type of device that a job should wait for. */
    backend (*choose_backend)(const struct executor *self, const struct job *waiting);

    /* Starts the waiting jobs that can start. Not called while the queue is paused or the daemon is stopping.
     */
    void (*dispatch)(struct executor *self);

    /* Asks the jobs that would not outlive the daemon to save themselves, and says whether any are left. */
    void (*park_all)(struct executor *self);
    bool (*has_jobs_to_park)(const struct executor *self);

    /* Ends an assigned job, now or once it has stopped. */
    void (*cancel)(struct executor *self, struct job *assigned);

    /* Lets go of an assigned job that is ending, and may add to its outcome. */
    void (*release)(struct executor *self, struct job *assigned, json_t *outcome);

    /* Lets go of one that is going back to the queue, and stores that. */
    void (*requeue)(struct executor *self, struct job *assigned, bool was_running);

    /* --- Reporting --- */

    /* The `waiting` of a job that is waiting or assigned. See wait_reason.h. */
    json_t *(*explain_wait)(const struct executor *self, const struct job *queued);

    /* Adds the executor's own keys and warnings to the row of a job that has not ended. */
    void (*annotate_row)(const struct executor *self, const struct job *subject, json_t *row);

    /* The sum of the progress of a sweep's running children. */
    double (*sum_progress)(const struct executor *self, const struct job *parent);

    /* Sets `default_backend`, and the limits on memory that it knows. */
    void (*get_capacity)(const struct executor *self, capacity *offered);

    /* As in executor.h. */
    json_t *(*describe_devices)(const struct executor *self);
    bool (*is_healthy)(const struct executor *self, failure *why);
    const char *(*missing_gpu)(const struct executor *self);
} executor_ops;

/* The first member of each implementation's state. */
struct executor {
    const executor_ops *ops;
};
