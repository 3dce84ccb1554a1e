#pragma once

#include "gpu/kinds/population/earlier_samples.h"

/* Adds the sample's keys and warning to a result, and writes spectrum.fs if it is wanted. */
bool sample_report(json_t *result, const gene_pool *pool, const earlier_samples *earlier, job_run *run);
