/* The estimates of `evolve`, from a resolved spec. */
#pragma once

#include "protocol/job/cost.h"
#include "protocol/job/output.h"

output_plan evolve_plan_output(const void *typed, int output);
job_cost evolve_cost(const void *typed, output_set outputs);
