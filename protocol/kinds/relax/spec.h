/* The typed spec of `relax`. docs/relax.md has the equation. */
#pragma once

#include "protocol/grid/spec.h"

typedef enum {
    RELAX_MULTIGRID,
    RELAX_JACOBI,
    RELAX_SOR
} relax_method;

enum {
    FIELD_RHS,
    FIELD_INITIAL,
    FIELD_ALPHA,
    FIELD_LAMBDA,
    FIELD_EXACT,
    RELAX_FIELDS
};

static const double MULTIGRID_DECAY_CYCLES = 0.5;

typedef struct {
    grid_spec grid;
    grid_field fields[RELAX_FIELDS];
    grid_boundary boundary;
    choice_field method;
    real_field omega;
    integer_field iterations;
    integer_field every;
    real_field tolerance;
    real_field absolute_tolerance;
    integer_field max_iterations;

    /* Set by resolving. */
    double decay_iterations; /* in which the slowest error should fall by a factor of e */
} relax_spec;

enum {
    RELAX_SOLUTION_PNG,
    RELAX_SOLUTION_NPY,
    RELAX_RESIDUALS_CSV
};

extern const job_kind RELAX_KIND;

/* Whether alpha and lambda are the same everywhere. */
bool relax_is_uniform(const relax_spec *spec);

/* Whether it gives either tolerance, and so asks for a small residual rather than for an accurate u. */
bool relax_has_tolerance(const relax_spec *spec);

/* How many iterations the run should take. */
double relax_expected_iterations(const relax_spec *spec);
