/* What a finished population gives: the files that list its mutations, and all that comes of its sample. */
#pragma once

#include "gpu/kinds/population/pool.h"

/* counts.npy and selection.npy, if they are wanted. */
bool report_mutations(const gene_pool *pool, job_run *run);

/* Adds to the result, and writes spectrum.fs if it is wanted. */
bool report_sample(json_t *result, const gene_pool *pool, job_run *run);
