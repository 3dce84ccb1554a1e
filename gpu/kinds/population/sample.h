/* The sample that is taken from the last generation. */
#pragma once

#include "gpu/kinds/population/pool.h"

/* Adds its spectrum and statistics to the result, and writes spectrum.fs if it is wanted. */
bool sample_report(json_t *result, const gene_pool *pool, job_run *run);
