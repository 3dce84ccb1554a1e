/* What the fleet's parts share: fleet.c runs the workers, and health.c says how they are. */
#pragma once

#include "server/executors/local/child.h"
#include "server/executors/local/fleet.h"
#include "server/executors/local/probe.h"

typedef struct {
    fleet *owner;
    device_load *load;
    int index;      /* among those of its type */
    char label[16]; /* "GPU 0" */
    char *name;     /* NULL until it has been ready */
    int64_t memory_total;
    json_t *readings; /* of its sensors, or NULL */

    child *process; /* NULL between one and the next */
    int restarts;
    int failed_starts; /* in a row */
    double alive_at;   /* when it was started, or last known to work */
    double start_at;   /* the next one */
    /* Its jobs stay its own until it is gone, since it may be writing their checkpoints. Else 0. */
    double silent_since;
    bool was_ready;  /* this process */
    failure trouble; /* with this process or, while the next one starts, the last */
    bool trouble_is_new;
} worker;

struct fleet {
    service *owner;
    uv_timer_t watch;
    double watched_at;
    double watching_since; /* silence while the daemon itself was suspended counts against no worker */
    fleet_listener listener;
    probe *search; /* NULL where no GPU is looked for */
    int gpu_count; /* as CUDA has it */
    int size;
    worker workers[MAX_DEVICES];
    device_load loads[MAX_DEVICES];
};
