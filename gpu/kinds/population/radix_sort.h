#pragma once

#include "gpu/runtime/simulation.h"

/* Sorts `keys` stably, and moves `values` with them unless it is NULL. False if the run is to stop. */
bool radix_sort(job_run *run, uint64_t *keys, uint32_t *values, int64_t count);

/* Keeps the first of each run of equal keys, and returns how many that leaves. */
int64_t drop_repeats(uint64_t *keys, int64_t count);
