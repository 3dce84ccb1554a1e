/* Solves one small level exactly, by a sparse Cholesky factor on the host. */
#pragma once

#include "gpu/relax/problem.h"

typedef struct direct_solver direct_solver;

/* NULL where that would take over a second or so, or where rounding defeats it. */
direct_solver *direct_factor(relax_problem *problem, const relax_level *level);

/* L solution = load, both on the device. */
void direct_solve(direct_solver *self, relax_problem *problem, void *solution, const void *load);

/* Takes NULL too. */
void direct_free(direct_solver *self);
