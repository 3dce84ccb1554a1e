/* Where jobs run: on this machine's workers or on a Slurm cluster. executor_ops.h says how to implement one.
 */
#pragma once

#include "protocol/base/failure.h"

typedef struct executor executor;
struct job_table;

/* Returns NULL on failure. It may run the loop until its devices are ready. */
typedef executor *executor_constructor(struct job_table *jobs, failure *why);

/* The `devices` of /status, with the GPUs first. */
json_t *executor_describe_devices(const executor *self);

/* Whether every device can run jobs. If not, `why` names one problem. */
bool executor_is_healthy(const executor *self, failure *why);

/* Why there is no GPU that this build can use, or NULL if there is one. Valid until the loop runs again. */
const char *executor_missing_gpu(const executor *self);
