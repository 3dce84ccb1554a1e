/* The JSON in which an attempt's end is reported; see run_job. */
#pragma once

#include "protocol/base/failure.h"

#include <jansson.h>

/* The JSON values are borrowed. */
typedef struct {
    failure why;
    json_t *result;
    json_t *files; /* NULL unless they were committed. Only then do the result and the work count */
    json_t *warnings;

    bool is_parked;
    double saved_progress;

    double work;
    const char *work_unit;

    double run_seconds;
    double setup_seconds;
    double compute_seconds; /* of all attempts */
    double output_seconds;
} job_outcome;

json_t *job_outcome_to_json(const job_outcome *outcome);
