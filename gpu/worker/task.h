#pragma once

#include "gpu/runtime/runner.h"

typedef enum {
    TASK_FINISHED,
    TASK_PARKED,
    TASK_FAILED
} task_ending;

/* The worker's side of protocol/wire/task.h. To stop it, set `slot->interrupt` to INTERRUPT_PARK. */
task_ending task_run(job_slot *slot, const char *folder, int64_t index, failure *why);
