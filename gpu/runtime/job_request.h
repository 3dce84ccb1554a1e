/* All that the runner is told about one attempt at a job. */
#pragma once

#include "gpu/device/allowance.h"
#include "gpu/runtime/simulation.h"

typedef struct {
    double progress;
    double run_seconds;
    double compute_seconds;
    json_t *interim; /* borrowed from the job_run; may be NULL */
} progress_report;

typedef struct {
    const json_t *spec;
    const simulation *(*find_simulation)(const job_kind *kind);
    json_t *inputs; /* a path for each key that names a file */
    const char *folder;
    int64_t memory_bytes;   /* of the device, reserved for it; or 0 where no daemon shares the device out */
    int64_t host_bytes;     /* reserved beside that */
    double seconds_allowed; /* or 0 for the spec's timeout */
    int64_t user;           /* a number for the arbiter */

    /* A folder that outlasts attempts, from which the job goes on if it can; or NULL for no checkpoints. */
    const char *checkpoints;
    double checkpoint_seconds; /* the shortest time between two */
    double park_grace_seconds; /* see park_grace.h; 0 lets the job take as long as it needs */

    /* These may be NULL. */
    void (*on_progress)(void *context, progress_report report);
    void (*on_checkpoint_failed)(void *context, json_t *warning);
    void (*on_overrun)(void *context); /* of a job that was taken for small: once, when it proves not to be */
    resource_asker *ask_for_memory;    /* without one, there is no limit */
    resource_asker *ask_for_disk;      /* likewise. The job begins with the estimate of its outputs */
    uint64_t (*choose_quota)(void *context); /* for tests: the steps of the next slice */
    bool (*choose_to_save)(void *context);   /* for tests: whether a checkpoint follows this slice */
    void *context;
} job_request;
