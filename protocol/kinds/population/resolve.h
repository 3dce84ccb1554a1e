#pragma once

#include "protocol/kinds/population/spec.h"

bool population_resolve(job_spec *job, const job_inputs *inputs, failure *why);
void population_release(void *typed);
