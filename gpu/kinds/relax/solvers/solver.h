/* A method at work on a problem. */
#pragma once

#include "gpu/kinds/relax/solvers/method.h"
#include "gpu/kinds/relax/solvers/stopping.h"

typedef struct {
    relax_problem *problem;
    const solving_method *method; /* NULL until it is opened, and after it is closed */
    void *state;
    double steps[3]; /* the largest change of u in each of the last cycles, the latest first */
} relax_solver;

/* `residual` is as in method.h. */
void solver_open(relax_solver *self, relax_problem *problem, relax_method method, relax_reduction *residual);
void solver_close(relax_solver *self);

void solver_advance(const relax_solver *self, uint64_t iterations, relax_reduction *residual);

/* Waits for a `residual` that the solver has left on the device. The error is not filled in. */
measurement solver_measure(const relax_solver *self, const relax_reduction *residual);

/* Saves or restores what the method carries between iterations, after the solution has been. */
bool solver_transfer(relax_solver *self, checkpoint *saved);

/* This must follow any other change of the solution or the load. */
void solver_restart(relax_solver *self, relax_reduction *residual);

/* For multigrid alone, after every cycle or none. Fills in the error, from the sizes of the last steps. */
void solver_estimate_error(relax_solver *self, measurement *latest);
