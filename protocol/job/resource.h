/* What a running job is counted for. Its estimate reserves some of each, and it asks for more as it needs. */
#pragma once

#include "protocol/base/failure.h"

#include <stdint.h>

typedef enum {
    RESOURCE_MEMORY,      /* of its device, which on the CPU is all of its memory */
    RESOURCE_HOST_MEMORY, /* beside that, on a GPU */
    RESOURCE_DISK,        /* its outputs and checkpoints */
    RESOURCES
} resource;

/* `bytes` is all that the job needs, not what it lacks, so asking twice does no harm. */
typedef struct {
    resource type;
    int64_t bytes;
} resource_request;

/* All that the job may now have. If that is less than it asked for, `refusal` says why. */
typedef struct {
    int64_t bytes;
    failure refusal;
} resource_grant;

/* {"resource", "bytes"} */
json_t *resource_request_to_json(resource_request request);
resource_request resource_request_from_json(const json_t *object);

/* {"bytes", "refusal"} */
json_t *resource_grant_to_json(const resource_grant *grant);
resource_grant resource_grant_from_json(const json_t *object, resource type);
