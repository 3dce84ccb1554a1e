/*
 * A second solution of the problem, by multigrid, to measure the error of u against.
 *
 * While it is being found it takes the place of the problem's solution, and u waits in `other`. Afterwards
 * u is back in its place, and `other` is the reference.
 */
#pragma once

#include "gpu/kinds/relax/solvers/solver.h"

typedef enum {
    /* For Jacobi and SOR, whose own steps say nothing of their error. It starts from 0. */
    REFERENCE_TO_APPROACH,

    /*
     * To see whether u has an error that the solver is blind to. It starts from u plus noise, which such a
     * solver cannot remove either, and has the load rounded differently. It may end as soon as it is back at
     * u.
     */
    REFERENCE_TO_VERIFY
} reference_purpose;

/* Plain data, which a checkpoint keeps. */
typedef struct {
    reference_purpose purpose;
    bool is_running;
    conditioning condition;
    error_limits limits; /* of u, for a verification */
    stopping end;
    double distance; /* from u, at the end of a verification */
} reference_progress;

typedef struct {
    relax_solver *job_solver; /* which finds the reference too, if it is multigrid */
    relax_solver own_solver;  /* otherwise, and only while running */
    size_t first_allocation;  /* of that */
    void *other;
    reference_progress progress;
} reference;

/* `self` starts zeroed, but for `job_solver`. */
void reference_begin(reference *self, reference_purpose purpose, conditioning condition);

/* One cycle. Returns whether more are to come. */
bool reference_advance(reference *self);

/* An estimate of the finished reference's own error. */
double reference_error(const reference *self);

/* max|u - reference|, less any constant that a singular problem leaves free. */
double reference_distance(const reference *self);

/* Whether a finished verification came back to u. */
bool reference_agrees(const reference *self);

/* Makes the finished reference the problem's solution. */
void reference_adopt(reference *self);

/* After the problem's solution, and before the job's solver. */
bool reference_transfer(reference *self, checkpoint *saved);

void reference_close(reference *self);
