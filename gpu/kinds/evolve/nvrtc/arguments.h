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
    double time_between_tables; /* in steps, where the interpreter makes several */

    /* Those that a sweep may vary. They are not in the text, so all of its children share one kernel. */
    real numbers[MAX_PASSED_NUMBERS];
} program_arguments;

typedef struct {
    real value;         /* g */
    const real *values; /* or a table of it; for a wall that names the time, one table after another */
} fused_wall;

typedef struct {
    program_arguments common;
    int steps;       /* of a looped kernel */
    int first_time;  /* the table, of a wall that names the time, for the pass's start */
    int tiles[2];    /* along x, and along y if a plane has rows */
    int halo[2];     /* on each side of a tile: a whole number of threads */
    int band_planes; /* that a block stores */
    int band_shift;  /* the first band has so many fewer */
    double distance[AXES][2];
    fused_wall walls[EVOLVE_MAX_FIELDS][AXES][2];
} fused_arguments;
