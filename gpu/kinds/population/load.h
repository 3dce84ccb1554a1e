#pragma once

#include "gpu/kinds/population/pool.h"

/* Adds `load`, for each living deme, to a result. */
bool load_report(json_t *result, const gene_pool *pool, job_run *run);
