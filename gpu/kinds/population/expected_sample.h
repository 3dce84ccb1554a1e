#pragma once

#include "gpu/kinds/population/pool.h"

/* Adds to each cell of the spectrum every mutation's chance of being sampled into it. */
bool sample_add_expected(double *spectrum, const gene_pool *pool, job_run *run, const sampling *plan);
