/* The functions of `fit`'s job_kind that check a spec. */
#pragma once

#include "protocol/kinds/fit/spec.h"

bool fit_check(job_spec *job, failure *why);
bool fit_resolve(job_spec *job, const job_inputs *inputs, failure *why);
bool fit_check_files(const job_spec *job, const job_inputs *inputs, failure *why);
void fit_release(void *spec);
