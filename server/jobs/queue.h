/*
 * The jobs that have not ended, from the store's acceptance to its record of their end.
 *
 * The store is the truth about a job. Memory holds only what scheduling needs, about 280 bytes a job, and
 * a spec is read back when its job starts, unless the line is short.
 */
#pragma once

#include "server/base/job_state.h"
#include "server/jobs/executor.h"
#include "server/jobs/needs.h"

#include <sys/queue.h>

typedef struct queue queue;

/* Is told once that a job's end is on the disk, or that the daemon is stopping. */
typedef struct watcher {
    void (*on_end)(void *context);
    void *context;
    LIST_ENTRY(watcher) link;
} watcher;

/* Nothing runs until queue_start, which comes when every stored job has been added. */
queue *queue_open(service *owner);
void queue_start(queue *self, bool is_paused);

/* Has jobs go to Slurm, and not to this machine's workers. */
bool queue_open_cluster(queue *self, failure *why);

/* For a job, just added and released, that the store has in a submission. */
bool queue_find_in_slurm(queue *self, int64_t id, const char *submission, int task, failure *why);

/* Tells every watcher. Comes after fleet_stop. */
void queue_stop(queue *self);
void queue_close(queue *self);

/* A job that the store has as queued. */
typedef struct {
    int64_t id;
    user *who;
    const job_kind *kind;
    bool is_new; /* and not found at a start */
    int attempts;
    double run_seconds;
    double progress;
    int64_t parent; /* or 0 */
    json_t *spec;   /* NULL, or a short one that names no file, to spare reading it back */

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
bool queue_is_running_any(const queue *self);

/* False, and the watcher is not kept, if the job has ended or the daemon is stopping. */
bool queue_watch(queue *self, int64_t id, watcher *waiting);
void queue_unwatch(watcher *waiting);

/* Gives a job's row what the store hears of only now and then: its latest `progress`, and why it waits. */
void queue_update_row(const queue *self, json_t *row);

/* Replaces the event, unless the job has ended. */
void queue_update_event(const queue *self, job_event *event);

capacity queue_capacity(const queue *self);
executor *queue_executor(const queue *self);

/* Jobs in each state. Whoever adds or deletes ended jobs in the store adjusts their count. */
int64_t *queue_counts(queue *self);
