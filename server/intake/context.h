/* The parts of the daemon that intake works with. */
#pragma once

#include "server/base/runtime.h"
#include "server/jobs/cleanup.h"
#include "server/jobs/queue.h"
#include "server/store/folders.h"
#include "server/store/store.h"

typedef struct {
    runtime *runtime;
    store *store;
    const folders *folders;
    queue *queue;
    cleanup *cleanup;
    struct dependents *dependents;
} intake_context;
