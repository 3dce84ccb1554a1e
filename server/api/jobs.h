/* What the routes about one job, `self->id`, have in common. */
#pragma once

#include "server/http/request.h"

/* The job's row from a store callback, if it is the caller's; else NULL, and the request is refused. */
json_t *job_row_or_refuse(request *self, json_t *rows, const failure *why);

/* Replies as a submission does: with `Location`, and with 202 unless a wait has seen the job end. */
request_handler reply_with_submitted_job;

/* A whole number in the query. Leaves `value` alone if it is absent. */
bool read_positive_parameter(const request *self, const char *key, int64_t most, int64_t *value,
                             failure *why);
