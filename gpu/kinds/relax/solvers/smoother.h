/* The red-black sweeps of a symmetric V-cycle on one grid: forwards from 0, and backwards after a correction.
 */
#pragma once

#include "gpu/kinds/relax/problem.h"

typedef struct {
    const relax_level *level;
    void *correction;
    const void *residual;
    void *between_passes; /* needed only if the sweeps are fused */
    int sweeps;
} smoother;

bool smoother_is_fused(const relax_problem *problem, const relax_level *level, int sweeps);

void smooth_from_zero(relax_problem *problem, const smoother *self);

/* Where the sum of `correction` and the coarser grid's must be put for smooth_backwards. */
void *smoother_input(const relax_problem *problem, const smoother *self);

/* Ends in `correction`. */
void smooth_backwards(relax_problem *problem, const smoother *self);
