/* The parts of a running daemon, for the request handlers to find. */
#pragma once

#include "server/base/runtime.h"
#include "server/monitor/monitor.h"
#include "server/store/folders.h"
#include "server/store/store.h"
#include "server/users/users.h"

typedef struct {
    union {
        runtime runtime;
        struct {
            uv_loop_t loop;
            settings settings;
            double started_at;
            atomic_bool stopping;
            size_t offloaded;
        };
    };
    folders folders;
    store *store;
    users users;
    budget budgets[BUDGET_COUNT];
    json_t *identities; /* that identity.c remembers */
    int64_t identity_generation;
    struct fleet *fleet;
    struct queue *queue;
    struct dependents *dependents;
    struct cleanup *cleanup;
    monitor monitor;
    char *openapi; /* its text, once it has been asked for */
    char *status;  /* its text, while it serves the requests that came together */
} service;

typedef runtime_task service_task;
#define service_offload(self, ...) runtime_offload(&(self)->runtime, __VA_ARGS__)
#define service_offload_for(self, who, ...) runtime_offload_for(&(self)->runtime, (who)->number, __VA_ARGS__)
