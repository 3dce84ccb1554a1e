/* What a resolved spec of `relax` is likely to need. */
#pragma once

#include "protocol/job/kind.h"

/* As in job_kind. */
output_plan relax_plan_output(const void *typed, int output);
job_cost relax_cost(const void *typed, output_set outputs);
