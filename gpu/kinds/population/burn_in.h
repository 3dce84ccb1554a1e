/* The end of a burn-in; protocol/kinds/population/burn_in.h has its plan. */
#pragma once

#include "gpu/kinds/population/pool.h"

/*
 * For a pool that has just reached generation 0. Either makes it the start of the run, with every root in its
 * slot, or moves it back in time for more burn-in.
 */
bool burn_in_conclude(gene_pool *pool, job_run *run);
