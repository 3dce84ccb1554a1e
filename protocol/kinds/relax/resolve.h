/* The `read`, `resolve` and `release` of RELAX_KIND. */
#pragma once

#include "protocol/job/kind.h"

bool relax_read(void *typed, input_list *inputs, failure *why);
bool relax_resolve(void *typed, const job_inputs *inputs, failure *why);
void relax_release(void *typed);
