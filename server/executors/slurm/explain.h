/* What a job's document says of Slurm. */
#pragma once

#include "server/executors/slurm/cluster.h"

/* The `slurm` of an assigned job. */
json_t *slurm_describe_job(const job *subject);

/* As in server/jobs/executor_ops.h. */
json_t *slurm_explain_wait(const struct executor *base, const job *queued);
void slurm_annotate_row(const struct executor *base, const job *subject, json_t *row);
