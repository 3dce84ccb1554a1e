/*
 * Takes a run without `iterations` to an end that can be believed.
 *
 * A small residual does not mean a small error, so with no tolerance the error is measured too: multigrid's
 * by the size of its steps, and that of Jacobi and SOR against a reference that multigrid finds first.
 * Where a contrast or rounding could hide an error from those steps, or a tolerance may have left a large
 * one, u is then verified by solving again from a disturbed start.
 */
#pragma once

#include "gpu/kinds/relax/solvers/reference.h"

/* Why a u that meets the stopping rule cannot be believed. */
typedef enum {
    DOUBT_NONE,
    DOUBT_DISTANCE, /* it is too far from the second solution */
    DOUBT_ROUNDING  /* which keeps any two solutions apart */
} solution_doubt;

/* Plain data, which a checkpoint keeps. */
typedef struct {
    conditioning condition;
    bool needs_reference; /* and has not begun it */
    stopping end;
    int verifications;
    int centrings;
    solution_doubt doubt;
} convergence_progress;

typedef struct {
    relax_solver *solver;
    reference second;
    convergence_progress progress;
} convergence;

/* `residual` is that of `initial`, on the device. */
void convergence_open(convergence *self, relax_solver *solver, const relax_reduction *residual);
void convergence_close(convergence *self);

/* Whether the next step is convergence_advance_reference, and no iteration of the job's own method. */
bool convergence_awaits_reference(const convergence *self);
void convergence_advance_reference(convergence *self);

/* Iterations go on up to convergence_next_test, whose residual is then handed to convergence_test. */
uint64_t convergence_next_test(const convergence *self);
void convergence_test(convergence *self, uint64_t iteration, const relax_reduction *residual);

/* A guess at the iterations and the reference's cycles that are still to come; 0 only at the end. */
uint64_t convergence_steps_left(const convergence *self, uint64_t iteration);

/* Returns whether the run has converged. If not it fails the run; if so it may warn. */
bool convergence_conclude(const convergence *self);

/* After the problem's solution, and before the solver. */
bool convergence_transfer(convergence *self, checkpoint *saved);
