/*
 * What every part of the daemon runs on: the event loop, the settings and the thread pool.
 *
 * Threads: one libuv loop does all that is quick: HTTP, scheduling, and talking to the workers. The store
 * has a thread of its own, and libuv's pool reads, writes and deletes files. Those threads touch only what
 * they are handed, the settings, the folders and `stopping`. Two threads never drop references to one JSON
 * value at once, since jansson does not order its freeing after the other thread's reads.
 */
#pragma once

#include "server/base/fair_queue.h"
#include "server/base/settings.h"

#include <stdatomic.h>
#include <uv.h>

/* Work that users can ask for in any amount. Each has its own part of the thread pool. */
typedef enum {
    POOL_CHECKS,
    POOL_REPLIES,
    POOL_USES
} pool_use;

typedef struct {
    uv_loop_t loop;
    settings settings;
    double started_at; /* by clock_seconds */
    atomic_bool stopping;
    size_t offloaded; /* tasks that the pool has not finished */
    fair_queue pool_queues[POOL_USES];
} runtime;

typedef void runtime_task(void *context);

/* Calls `work` on the thread pool, and then `done` on the loop. */
void runtime_offload(runtime *self, runtime_task *work, runtime_task *done, void *context);

/* The same, with the threads for `use` shared fairly among users. */
void runtime_offload_for(runtime *self, int64_t user_number, pool_use use, runtime_task *work,
                         runtime_task *done, void *context);

/* Closes a handle whose `data` points to the allocation that holds it, and then frees that. */
void close_and_free(void *handle);
