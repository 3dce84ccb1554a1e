/*
 * The jobs that have not ended, from the store's acceptance to its record of their end.
 *
 * The store is the truth about a job. Memory holds only what scheduling needs, about 300 bytes a job, and
 * a spec is read back when its job starts, unless its user has few jobs queued.
 */
#pragma once

#include "server/base/job_state.h"
#include "server/jobs/cleanup.h"
#include "server/jobs/executor.h"
#include "server/jobs/needs.h"
#include "server/jobs/watcher.h"
#include "server/monitor/monitor.h"

typedef struct queue queue;

/* What these point to must outlive the queue. */
typedef struct {
    runtime *runtime;
    store *store;
    const folders *folders;
    monitor *monitor;
    cleanup *cleanup;
    executor_constructor *open_executor;
} queue_config;

/* NULL on failure. Nothing runs until queue_start, which comes when every stored job has been added. */
queue *queue_open(const queue_config *config, failure *why);
void queue_start(queue *self, bool is_paused);

/* Hands the executor a job, just added and released, that the store has in one of its submissions. */
bool queue_adopt(queue *self, int64_t id, const char *submission, int task, failure *why);

/* Stops the executor and notifies every watcher. Close it once the store and the thread pool are idle. */
void queue_stop(queue *self);
void queue_close(queue *self);

/* A job that the store has as queued. */
typedef struct {
    int64_t id;
    user *who;
    const job_kind *kind;
    bool is_new; /* false for one recovered at start-up */
    int attempts;
    double run_seconds;
    double progress;
    int64_t parent; /* or 0 */
    json_t *spec;   /* NULL, or the text of a short one that names no file, to spare reading it back */

    /* Of a sweep's parent. Its children have the ids after its own, and are added after it. */
    int64_t children;
    int64_t ended[JOB_STATES];
    int faults;
} job_row;

/* Any but a parent is held until queue_release. */
void queue_add(queue *self, const job_row *row);
bool queue_holds(const queue *self, int64_t id);

/* These two do nothing unless the job is still held. */
void queue_release(queue *self, int64_t id, const job_needs *needs);
void queue_reject(queue *self, int64_t id, const failure *why);

/* NULL if the job has ended. */
user *queue_user_of(const queue *self, int64_t id);

/* Does nothing to a job that has ended. A running one stops at its next slice. */
void queue_cancel(queue *self, int64_t id);

/* While it is paused, running jobs are parked and none starts. */
void queue_set_paused(queue *self, bool is_paused);
bool queue_is_paused(const queue *self);

/* Whether any job has yet to be parked before the daemon can stop. */
bool queue_is_running_any(const queue *self);

/* False, and the watcher is not kept, if the job has ended or the daemon is stopping. */
bool queue_watch(queue *self, int64_t id, watcher *waiting);
void queue_unwatch(watcher *waiting);

/* Adds to a job's row what only memory has: its latest `progress` and `interim`, and why it waits. */
void queue_update_row(const queue *self, json_t *row);

/* Fills in the present state of the job `event->id`, unless it has ended. */
void queue_update_event(const queue *self, job_event *event);

capacity queue_capacity(const queue *self);
executor *queue_executor(const queue *self);

/* Jobs in each state. Whoever adds or deletes ended jobs in the store adjusts their count. */
int64_t *queue_counts(queue *self);
