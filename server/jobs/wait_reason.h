/* Why a queued job has not started: the `waiting` key of its document. */
#pragma once

#include "server/jobs/job.h"

json_t *wait_reason(const char *code, const char *format, ...) __attribute__((format(printf, 2, 3)));
json_t *wait_reason_paused(void);

/* A sweep's is that of its first child that has not ended. */
json_t *wait_reason_of(const job *queued);
