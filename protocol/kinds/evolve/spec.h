/* The typed spec of `evolve`. docs/evolve.md says what its formulas mean. */
#pragma once

#include "protocol/grid/spec.h"
#include "protocol/kinds/evolve/limits.h"

#define EVOLVE_MAX_STEPS (INT64_C(1) << 53)

typedef enum {
    EVOLVE_EULER,
    EVOLVE_HEUN,
    EVOLVE_RK4
} evolve_method;

typedef enum {
    ROLE_FIXED,
    ROLE_RATE,
    ROLE_NEXT,
    ROLE_VALUE
} evolve_role;

/* The variables of a formula of the cells follow x, y, z and pixel. `initial` has those before the time. */
enum {
    VARIABLE_I = GRID_VARIABLES,
    VARIABLE_H = VARIABLE_I + AXES,
    VARIABLE_RANDOM,
    VARIABLE_NORMAL,
    VARIABLE_TIME,
    VARIABLE_DT,
    VARIABLE_STEP
};

enum {
    WALL_VARIABLE_TIME = AXES,  /* a wall's formula has only x, y, z and t */
    EVOLVE_BAND_BYTES = 4 << 20 /* of a field, on their way to a file */
};

typedef struct {
    wall_type type;
    const grid_field *values; /* absent for 0 */
} evolve_field_wall;

typedef struct {
    json_field given;
    grid_field initial;
    grid_boundary boundary;
    formula_field rate;
    formula_field next;
    formula_field value;

    /* Set by checking. */
    evolve_role role;
    formula_field *rule; /* the one of the three that it has, or NULL */

    evolve_field_wall walls[AXES][2]; /* set by resolving: its own, or else the job's */
} evolve_field;

typedef struct {
    grid_spec grid;
    map_field fields; /* of evolve_field */
    grid_boundary boundary;
    formula_field dt;
    integer_field steps;
    real_field time;
    choice_field method;
    map_field measure; /* of formula_field */
    integer_field every;
    text_field show;
    seed_field seed;

    /* Set by checking. */
    const char *names[EVOLVE_MAX_FIELDS + 1]; /* of the fields, ending with NULL */
    int field_count;
    bool has_rates;
    int shown;
    json_t *default_dt; /* what an absent `dt` is recorded as */

    /* Set by resolving. */
    double step_length;
    int64_t step_count;
} evolve_spec;

enum {
    EVOLVE_FINAL_PNG,
    EVOLVE_FINAL_NPY,
    EVOLVE_SERIES_CSV,
    EVOLVE_FRAMES_NPY,
    EVOLVE_ANIMATION_GIF,
    EVOLVE_FINAL_VTI
};

static inline evolve_field *evolve_field_at(const evolve_spec *spec, int index)
{
    return (evolve_field *)spec->fields.items + index;
}

static inline formula_field *evolve_measure_at(const evolve_spec *spec, size_t index)
{
    return (formula_field *)spec->measure.items + index;
}

extern const job_kind EVOLVE_KIND;
