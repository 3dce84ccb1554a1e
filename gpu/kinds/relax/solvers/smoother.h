/* One grid's share of a symmetric V-cycle: red-black sweeps forwards from 0, and backwards after a
 * correction. */
#pragma once

#include "gpu/kinds/relax/problem.h"

typedef struct {
    const relax_level *level;
    void *correction;
    void *residual;
    void *between_passes; /* NULL unless the sweeps are fused */
    int sweeps;
} smoother;

/* The arrays are the caller's, and a third that fused sweeps need is the problem's. */
smoother smoother_of(relax_problem *problem, const relax_level *level, void *correction, void *residual,
                     int sweeps);

/*
 * The way down ends with a task that restricts the residual of `correction`, and the way up begins with one
 * that prolongs onto it. Between the two, the smoothed values may be in either array.
 */
void smooth_and_restrict(relax_problem *problem, const smoother *self, relax_task restriction);
void prolong_and_smooth(relax_problem *problem, const smoother *self, relax_task prolongation);
