/*
 * The jobs that have not ended, from the store's acceptance to its record of their end.
 *
 * The store is the truth about a job. Memory holds only what scheduling needs, about 200 bytes a job, and
 * a spec is read back when its job starts.
 */
#pragma once

#include "server/jobs/state.h"
#include "server/service.h"

#include <sys/queue.h>

typedef struct queue queue;

/* Is told once that a job's end is on the disk, or that the daemon is stopping. */
typedef struct watcher {
    void (*on_end)(void *context);
    void *context;
    LIST_ENTRY(watcher) link;
} watcher;

queue *queue_open(service *owner);

/* Tells every watcher. Comes after fleet_stop. */
void queue_stop(queue *self);
void queue_close(queue *self);

/* Takes on a job that the store has as queued. It is held until queue_release. */
void queue_add(queue *self, int64_t id, int attempts, double run_seconds);
bool queue_holds(const queue *self, int64_t id);

/* These two do nothing unless the job is still held. */
void queue_release(queue *self, int64_t id, const json_t *needs);
void queue_reject(queue *self, int64_t id, const failure *why);

/* Does nothing to a job that has ended. A running one stops at its next slice. */
void queue_cancel(queue *self, int64_t id);

/* False, and the watcher is not kept, if the job has ended or the daemon is stopping. */
bool queue_watch(queue *self, int64_t id, watcher *waiting);
void queue_unwatch(watcher *waiting);

/* Gives a running job's row its latest `progress`, which the store hears of only now and then. */
void queue_update_row(const queue *self, json_t *row);

/* Jobs in each state. Whoever adds or deletes ended jobs in the store adjusts their count. */
int64_t *queue_counts(queue *self);
