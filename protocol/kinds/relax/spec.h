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

enum {
    RELAX_CARTESIAN,
    RELAX_AXISYMMETRIC
};

enum {
    MAX_REGIONS = 64,
    RELAX_BAND_CELLS = 1 << 19 /* that are written to a file at a time */
};

/* One of `fixed`. */
typedef struct {
    json_field given;
    grid_field where;
    real_field value;
} relax_region;

static const double MULTIGRID_DECAY_CYCLES = 0.5;

typedef struct {
    grid_spec grid;
    grid_field fields[RELAX_FIELDS];
    grid_boundary boundary;
    map_field fixed;      /* of relax_region */
    choice_field through; /* an axis */
    choice_field geometry;
    choice_field method;
    real_field omega;
    integer_field iterations;
    integer_field every;
    real_field tolerance;
    real_field absolute_tolerance;
    integer_field max_iterations;

    /* Set by resolving. */
    double decay_iterations; /* in which the slowest error should fall by a factor of e */
    grid_field inlet;        /* the number 1, for the lower wall of `through` */
} relax_spec;

enum {
    RELAX_SOLUTION_PNG,
    RELAX_SOLUTION_NPY,
    RELAX_RESIDUALS_CSV,
    RELAX_FLUX_NPY,
    RELAX_SOLUTION_VTI
};

extern const job_kind RELAX_KIND;
