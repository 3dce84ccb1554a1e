/* The `resolve` of LIFE_KIND. */
#pragma once

#include "protocol/kinds/life/spec.h"

bool life_check(job_spec *job, failure *why);
bool life_resolve(job_spec *job, const job_inputs *inputs, failure *why);
