/* One of the `devices` of /status, in the same form for every executor. */
#pragma once

#include "server/jobs/scheduler.h"

typedef struct {
    const char *name; /* or NULL */
    int index;        /* among those of its type */
    const device_load *load;
    const char *state;
    bool is_healthy;
    const failure *error;
    int pid; /* of its worker, or 0 */
    int restarts;
    int64_t memory_total;
    const json_t *readings; /* of its sensors, or NULL */
    json_t *compiler;       /* what its worker has said of NVRTC, or NULL */
} device_status;

json_t *device_status_to_json(const device_status *self);
