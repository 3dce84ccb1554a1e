/* Counts one job's use of one resource, and asks for more before it passes what the job has reserved. */
#pragma once

#include "protocol/job/resource.h"

#include <pthread.h>

/* Waits for the answer. */
typedef resource_grant resource_asker(void *context, resource_request request);

typedef struct allowance {
    resource type;
    int64_t reserved;
    int64_t margin;      /* that may be used beyond that */
    resource_asker *ask; /* NULL for no limit */
    void *context;
    pthread_mutex_t lock;
    int64_t used;
} allowance;

allowance allowance_of(resource type, int64_t reserved, resource_asker *ask, void *context);

/* Any thread may call these. Take the bytes before they are allocated or written. */
bool allowance_take(allowance *self, int64_t bytes, failure *why);
void allowance_give_back(allowance *self, int64_t bytes);
