/* Writes a sweep's results.jsonl and its tables, once all its children have ended. */
#pragma once

#include "server/jobs/job.h"

/* `summary` has keys for the parent's outcome, or is NULL on failure. It does not outlive the call. */
typedef struct {
    void (*callback)(void *context, json_t *summary, const failure *why);
    void *context;
} sweep_results_listener;

/* Returns before it calls back. */
void sweep_results_write(const job_table *jobs, int64_t parent, sweep_results_listener listener);
