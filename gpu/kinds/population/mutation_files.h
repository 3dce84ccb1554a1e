/* The outputs that list the final mutations, in order of birth. */
#pragma once

#include "gpu/kinds/population/pool.h"

/* counts.npy and selection.npy, if they are wanted. */
bool mutation_files_write(gene_pool *pool, job_run *run);
