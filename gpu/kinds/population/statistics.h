#pragma once

#include "protocol/kinds/population/spec.h"

/* Adds `statistics` and, for two or more demes, `fst` to a result, from the unfolded spectrum. */
void statistics_add(json_t *result, const population_spec *spec, const double *spectrum);
