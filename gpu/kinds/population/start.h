/* A population's first generation. */
#pragma once

#include "gpu/kinds/population/pool.h"

/* Fills a new pool as the spec's `start` says. Before a burn-in, it stays empty. */
bool start_first_generation(gene_pool *pool, job_run *run);

/* Refills the pool from the equilibrium of each root that does not burn in, leaving room for `more`. */
bool start_at_equilibrium(gene_pool *pool, job_run *run, int64_t more);
