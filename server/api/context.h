/* The parts of the daemon that handlers work with, as a request's `api`. */
#pragma once

#include "server/intake/context.h"
#include "server/monitor/monitor.h"
#include "server/users/identity.h"

typedef struct api_context {
    runtime *runtime;
    store *store;
    const folders *folders;
    users *users;
    identities *identities;
    monitor *monitor;
    queue *queue;
    cleanup *cleanup;
    const intake_context *intake;

    bool is_backing_up;

    /* Cached replies, or NULL. */
    char *openapi;
    char *status;
    uint64_t status_run_count; /* the http_context's, when `status` was written */
} api_context;
