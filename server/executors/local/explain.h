/* What a job's document says of its wait for this machine's devices. As in server/jobs/executor_ops.h. */
#pragma once

#include "server/executors/local/streams.h"

json_t *local_explain_wait(const struct executor *base, const job *queued);
void local_annotate_row(const struct executor *base, const job *subject, json_t *row);
