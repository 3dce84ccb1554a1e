#pragma once

#include "gpu/kinds/population/pool.h"

/* Sets a spectrum to the mean over all samplings of the plan's first `count` mutations. */
bool sample_expected(double *spectrum, const gene_pool *pool, job_run *run, const sampling *plan,
                     int64_t count);
