#pragma once

#include "gpu/genetics/spectrum.h"

/*
 * Adds `sampled`, `shape`, the statistics and, unless it is too large, `spectrum` to a job's result. The
 * spectrum must be unfolded, since the statistics need that. With `fold`, it is folded in place after them.
 */
void spectrum_add_to_result(json_t *result, frequency_spectrum *spectrum, bool fold, int threads);
