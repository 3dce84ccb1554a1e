/* How many mutations the roots' equilibria have in each bin of frequency classes. */
#pragma once

#include "gpu/kinds/population/ops/start.h"
#include "gpu/runtime/simulation.h"

typedef struct {
    start_bin *bins; /* those that have any */
    int count;
    int64_t mutations;
} start_table;

/* Leaves out the roots that burn in. `table` starts empty; run_free its bins whether or not it succeeds. */
bool start_table_draw(start_table *table, job_run *run);
