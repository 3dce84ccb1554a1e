#pragma once

#include "protocol/job/spec.h"

bool evolve_check(job_spec *job, failure *why);
bool evolve_resolve(job_spec *job, const job_inputs *inputs, failure *why);
