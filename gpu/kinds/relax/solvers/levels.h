/* Setting up the operator on a grid. */
#pragma once

#include "gpu/kinds/relax/problem.h"

enum {
    MAX_LEVELS = 64 /* each halves an axis, and a grid has at most 2^40 cells */
};

/* A spec's operator on any grid of its box, as far as its coefficients are uniform. */
relax_level level_of(const relax_spec *spec, grid_shape shape);

/* Readies a level for sweeps with this weight: Jacobi's if it `lags` Neumann ghosts, else red-black. */
void level_prepare_sweeps(relax_problem *problem, relax_level *level, double omega, bool lags);

/* The level whose cells are blocks of this one's, by blocks.h. */
relax_level level_of_blocks(relax_problem *problem, const relax_level *fine);
