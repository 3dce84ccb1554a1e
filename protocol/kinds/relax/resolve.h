/* The `check` and `resolve` of RELAX_KIND. */
#pragma once

#include "protocol/job/spec.h"

bool relax_check(job_spec *job, failure *why);
bool relax_resolve(job_spec *job, const job_inputs *inputs, failure *why);
