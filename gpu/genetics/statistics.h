#pragma once

#include "gpu/genetics/spectrum.h"

/* Adds `statistics` and, for two or more demes, `fst` to a result, from the unfolded spectrum. */
void statistics_add(json_t *result, const frequency_spectrum *spectrum, int threads);
