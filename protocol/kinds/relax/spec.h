#pragma once

#include "protocol/grid/boundary.h"

typedef enum {
    RELAX_MULTIGRID,
    RELAX_JACOBI,
    RELAX_SOR
} relax_method;

enum {
    RELAX_FP32,
    RELAX_FP64
};

enum {
    RELAX_LINEAR,
    RELAX_NEAREST
};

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
    any_field cells;
    any_field size;
    any_field origin;
    any_field rhs;
    any_field initial;
    any_field alpha;
    any_field lambda;
    any_field exact;
    any_field boundary;
    choice_field method;
    real_field omega;
    integer_field iterations;
    integer_field every;
    real_field tolerance;
    real_field absolute_tolerance;
    integer_field max_iterations;
    choice_field precision;
    any_field probes;
    choice_field interpolation;
    integer_field image_size;

    /* Set by reading. */
    relax_field fields[RELAX_FIELDS];
    relax_boundary walls;

    /* Set by resolving. */
    relax_box box;
    json_t *cell_list;      /* what `cells` is recorded as */
    double (*points)[AXES]; /* of the probes, in cells from the box's lowest corner */
    int point_count;
    double decay_iterations; /* in which the slowest error should fall by a factor of e */
} relax_spec;

enum {
    RELAX_SOLUTION_PNG,
    RELAX_SOLUTION_NPY,
    RELAX_RESIDUALS_CSV
};

extern const job_kind RELAX_KIND;

size_t relax_value_bytes(const relax_spec *spec);

/* Whether alpha and lambda are the same everywhere. */
bool relax_is_uniform(const relax_spec *spec);

/* Whether it gives either tolerance, and so asks for a small residual rather than for an accurate u. */
bool relax_has_tolerance(const relax_spec *spec);

/* How many iterations the run should take. */
double relax_expected_iterations(const relax_spec *spec);
