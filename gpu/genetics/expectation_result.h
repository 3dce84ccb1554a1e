#pragma once

#include "gpu/genetics/diffusion/point.h"
#include "gpu/genetics/observed.h"
#include "protocol/genetics/expectation.h"

/*
 * The keys of EXPECTATION_RESULT for a solved point, and its warnings; or NULL. `observed` is read only if
 * the spec has data. The point's cells are scaled to that and folded in place, and become `spectrum`'s.
 */
json_t *expectation_result(job_run *run, const expectation_spec *spec, const spectrum_point *point,
                           const observed_data *observed, frequency_spectrum *spectrum);
