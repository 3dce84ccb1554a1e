/* What a program is run on. Arrays are laid out as protocol/grid/box.h says, and hold no ghost cells. */
#pragma once

#include "gpu/kinds/evolve/ops/program.h"

typedef struct {
    wall_type type;
    double value;       /* g, in the job's precision, where there are no `values` */
    const void *values; /* on the device: g at each face, in the shape_of_wall; or NULL */
    double distance[2]; /* from the first and the second ghost to its mirror image */
} evolve_wall;

/* One field's. The walls across z of a 2-D box are never reached. */
typedef struct {
    evolve_wall of[AXES][2];
} evolve_walls;

#define NOT_DIVERGED (~(uint64_t)0)

typedef struct {
    grid_shape shape;
    void *arrays[EVOLVE_ARRAYS]; /* on the device; NULL for those that the job lacks */
    const evolve_walls *walls;   /* on the device, by field */
    uint64_t seed;
    double dt;
    uint64_t step;             /* the steps already done */
    bool skips_lasting_checks; /* it may, since a later task makes them */
    uint64_t *diverged;        /* on the device: a check that fails lowers it to divergence_of(step, field) */
} evolve_task;

/* The earliest step is the lowest, and then the first field. */
PORTABLE uint64_t divergence_of(uint64_t step, int field)
{
    return step * EVOLVE_MAX_FIELDS + (uint64_t)field;
}
