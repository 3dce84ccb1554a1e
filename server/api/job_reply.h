/* Replies with one job, `self->id`, perhaps after waiting for it to end. */
#pragma once

#include "server/http/request.h"
#include "server/intake/submission.h"

void reply_with_job(request *self, double wait_seconds);

/* The same, but fails if the daemon stops before the job has ended. */
void reply_with_cancelled_job(request *self, double wait_seconds);

/* The on_finished of a submission whose `context` is its request, and which is that request's context. */
submission_step reply_to_submission;

/* For another reply than the job's document. The row is records_get_job's, of a job that the caller may
 * access. */
typedef void job_row_handler(request *self, json_t *row);
void read_job_row(request *self, job_row_handler *on_row);
