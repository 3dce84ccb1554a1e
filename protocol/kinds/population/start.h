/* The `start` of a population. */
#pragma once

#include "protocol/kinds/population/spec.h"

/* For a spec that has its conditions and its DFE. */
bool start_resolve(population_spec *spec, const job_inputs *inputs, failure *why);

/* Reads a start of START_COUNTS into copies[root * start_mutations + mutation]. */
bool start_read_counts(const population_spec *spec, const job_inputs *inputs, int32_t *copies, failure *why);
