/*
 * The parts of a running daemon, for each to find the others.
 *
 * Threads: one libuv loop does all that is quick: HTTP, scheduling, and talking to the workers. The store
 * has a thread of its own, and libuv's pool reads, writes and deletes files. Those threads touch only what
 * they are handed, the settings, the folders and `stopping`.
 */
#pragma once

#include "server/base/fair_queue.h"
#include "server/base/settings.h"
#include "server/monitor/monitor.h"
#include "server/store/folders.h"
#include "server/store/store.h"
#include "server/users/users.h"

#include <stdatomic.h>

/* Work that users can ask for in any amount. Each has its own part of the thread pool. */
typedef enum {
    POOL_CHECKS,
    POOL_REPLIES,
    POOL_USES
} pool_use;

typedef struct {
    uv_loop_t loop;
    settings settings;
    folders folders;
    store *store;
    users users;
    budget budgets[BUDGET_COUNT];
    json_t *identities; /* that identity.c remembers */
    int64_t identity_generation;
    struct fleet *fleet;
    struct queue *queue;
    struct dependents *dependents;
    struct janitor *janitor;
    monitor monitor;
    char *openapi;     /* its text, once it has been asked for */
    char *status;      /* its text, while it serves the requests that came together */
    double started_at; /* by clock_seconds */
    atomic_bool stopping;
    size_t offloaded; /* tasks that the pool has not finished */
    fair_queue pool_queues[POOL_USES];
} service;

typedef void service_task(void *context);

/* Calls `work` on the thread pool, and then `done` on the loop. */
void service_offload(service *self, service_task *work, service_task *done, void *context);

/* The same, when it is that user's turn. */
void service_offload_for(service *self, const user *who, pool_use use, service_task *work, service_task *done,
                         void *context);

/* Closes a handle whose `data` points to the allocation that holds it, and then frees that. */
void close_and_free(void *handle);
