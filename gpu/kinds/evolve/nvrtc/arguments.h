/* The arguments of evolve's kernels, as both the host and the compiled text see them. */
#pragma once

#include "gpu/kinds/evolve/nvrtc/shapes.h"
#include "gpu/kinds/evolve/ops/random.h"
#include "gpu/kinds/evolve/ops/task.h"

typedef struct {
    evolve_task task;
    philox_keys keys;
    int program_id;
    double time_in_step;

    /* Those that a sweep may vary. They are not in the text, so all of its children share one kernel. */
    real numbers[MAX_PASSED_NUMBERS];
} program_arguments;

typedef struct {
    real value;         /* g */
    const real *values; /* or a table of it; for a wall that names the time, one table after another */
} fused_wall;

typedef struct {
    program_arguments common;
    int tiles[2];    /* across x, and across y of a 3-D grid */
    int band_planes; /* that a block stores */
    int band_shift;  /* the first band has so many fewer */
    double distance[AXES][2];
    fused_wall walls[EVOLVE_MAX_FIELDS][AXES][2];
} fused_arguments;
