/* One device and its gpusim-worker process, which is replaced when it dies or hangs. */
#pragma once

#include "server/base/runtime.h"
#include "server/executors/local/child.h"
#include "server/jobs/scheduler.h"

struct worker;

typedef struct {
    void (*on_ready)(void *context);
    void (*on_message)(void *context, struct worker *sender, json_t *message); /* about a job */
    void (*on_lost)(void *context, struct worker *lost, const char *reason);   /* with all the jobs it had */
    void *context;
} worker_listener;

typedef struct worker {
    runtime *runtime;
    worker_listener listener;
    device_load *load; /* the worker says what the device can take, and the scheduler counts what it has */
    int index;         /* among those of its type */
    char label[16];    /* "GPU 0" */
    char *name;        /* NULL until it has been ready */
    int64_t memory_total;
    json_t *compiler; /* what it has said of NVRTC, or NULL */
    json_t *readings; /* of its sensors, or NULL */

    child *process; /* NULL between one and the next */
    int restarts;
    int failed_starts; /* in a row */
    double alive_at;   /* when it was started, or last known to work */
    double restart_at;

    /* When its channel closed, or 0. It keeps its jobs until it exits, since it may be writing checkpoints.
     */
    double disconnected_at;
    bool was_ready; /* this process */
    failure error;  /* with this process or, while the next one starts, the last */
    bool error_is_new;
} worker;

/* `load` has its type and streams, and must outlive the worker. */
void worker_open(worker *self, runtime *daemon, device_load *load, int index, worker_listener listener);

/* Call often: restarts it when that is due, and kills it if it hangs. Only time after `counted_from` counts.
 */
void worker_supervise(worker *self, double now, double counted_from);

/* To one that is ready, or that still has jobs. Takes the reference to `message`. */
void worker_send(const worker *self, json_t *message);

/* Whether it has lately shown that it can run work. */
bool worker_is_healthy(const worker *self, failure *why);

/* Its entry in the `devices` of /status. */
json_t *worker_describe(const worker *self);

/* Kills it, with no further callback. */
void worker_stop(worker *self);
void worker_close(worker *self);
