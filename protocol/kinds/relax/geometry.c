#include "protocol/kinds/relax/geometry.h"

#include "protocol/base/memory.h"

#include <float.h>
#include <stdio.h>

enum {
    MAX_PROBES = 100000,
    MAX_PROBE_CHARACTERS = 1 << 20 /* in their formulas */
};

static const double MAX_CELLS = 0x1p40;
static const double LONGEST = 1e30; /* of a length or a coordinate */

static bool read_cell_counts(const json_t *given, relax_box *box, failure *why)
{
    static const param SIDE = {"cells", .least = 1, .most = LONGEST_RELAX_SIDE, .most_is_capacity = true};
    box->dimensions = json_is_array(given) ? (int)lesser((int64_t)json_array_size(given), AXES + 1) : 2;
    if (box->dimensions != 2 && box->dimensions != 3) {
        return param_refuse("cells", given, "[nx, ny], [nx, ny, nz], or one number for a square", why);
    }
    int64_t cells[AXES] = {1, 1, 1};
    for (int axis = 0; axis < box->dimensions; axis++) {
        const json_t *const side = json_is_array(given) ? json_array_get(given, (size_t)axis) : given;
        if (!param_read_integer(&SIDE, side, &cells[axis], why)) {
            return false;
        }
    }
    box->shape = shape_of((int)cells[0], (int)cells[1], (int)cells[2]);
    return true;
}

static bool take_cells_from_an_array(relax_spec *spec, const job_inputs *inputs, failure *why)
{
    for (int id = 0; id < RELAX_FIELDS; id++) {
        if (spec->fields[id].form == FIELD_ARRAY) {
            spec->cells.origin = DEFAULTED;
            return field_give_shape(&spec->fields[id], inputs, &spec->box, why);
        }
    }
    return fail(why, FAIL_INVALID, "cells",
                "relax needs cells, such as [256, 256], or a field that is an array");
}

static bool resolve_cells(relax_spec *spec, const job_inputs *inputs, failure *why)
{
    if (spec->cells.origin != ABSENT ? !read_cell_counts(spec->cells.value, &spec->box, why)
                                     : !take_cells_from_an_array(spec, inputs, why)) {
        return false;
    }
    double count = 1;
    spec->cells.value = spec->cell_list = json_array();
    for (int axis = 0; axis < spec->box.dimensions; axis++) {
        count *= spec->box.shape.cells[axis];
        json_array_append_new(spec->cell_list, json_integer(spec->box.shape.cells[axis]));
    }
    return count <= MAX_CELLS ||
           fail(why, FAIL_TOO_LARGE, "cells", "the grid has %.3g cells; the most is 2^40", count);
}

/* A number, or a formula without variables. */
static bool read_constant(const char *key, const json_t *value, double least, double *constant, failure *why)
{
    static const char *const NO_VARIABLES[] = {NULL};
    *constant = json_is_number(value) ? json_number_value(value) : NAN;
    if (json_is_string(value)) {
        formula compiled;
        if (!formula_compile(json_string_value(value), NO_VARIABLES, &compiled, why)) {
            return blame_within(why, key);
        }
        *constant = formula_evaluate(&compiled, NULL);
        formula_free(&compiled);
    }
    if (*constant >= least && *constant <= LONGEST) {
        return true;
    }
    phrase wanted;
    snprintf(wanted.text, sizeof wanted.text, "made of numbers or constant formulas from %g to %g", least,
             LONGEST);
    param_refuse(key, value, wanted.text, why);
    why->code = isfinite(*constant) && *constant > LONGEST ? FAIL_TOO_LARGE : FAIL_INVALID;
    return false;
}

/* A list with a value for each axis, or one value for all. */
static bool read_by_axis(const char *key, const json_t *given, int dimensions, double least, double *values,
                         failure *why)
{
    if (json_is_array(given) && json_array_size(given) != (size_t)dimensions) {
        return param_refuse(key, given,
                            dimensions == 2 ? "given for x and y, as the box is 2-D"
                                            : "given for x, y and z, as the box is 3-D",
                            why);
    }
    for (int axis = 0; axis < dimensions; axis++) {
        const json_t *const value = json_is_array(given) ? json_array_get(given, (size_t)axis) : given;
        if (!read_constant(key, value, least, &values[axis], why)) {
            return false;
        }
    }
    return true;
}

static bool resolve_extent(relax_spec *spec, failure *why)
{
    relax_box *const box = &spec->box;
    box->size[2] = 1;
    if (!read_by_axis("size", spec->size.value, box->dimensions, 1 / LONGEST, box->size, why) ||
        !read_by_axis("origin", spec->origin.value, box->dimensions, -LONGEST, box->origin, why)) {
        return false;
    }
    for (int axis = 1; axis < box->dimensions && !json_is_array(spec->size.value); axis++) {
        box->size[axis] *= (double)box->shape.cells[axis] / box->shape.cells[0];
    }
    return true;
}

static bool read_probe(const relax_box *box, const json_t *given, size_t number, double point[AXES],
                       failure *why)
{
    if (!json_is_array(given)) {
        return param_refuse("probes", given, "a list of points, each a list such as [0.5, 0.25]", why);
    }
    double position[AXES] = {0};
    if (!read_by_axis("probes", given, box->dimensions, -LONGEST, position, why)) {
        return false;
    }
    point[2] = 0.5;
    for (int axis = 0; axis < box->dimensions; axis++) {
        const double lower = box->origin[axis];
        const double upper = lower + box->size[axis];
        const double cells = box->shape.cells[axis];

        /* 0.7 + 0.1 is below 0.8, and yet a probe at 0.8 is on that wall, or on that face. */
        const double rounding = 4 * DBL_EPSILON * fmax(fabs(lower), fabs(upper));
        if (position[axis] < lower - rounding || position[axis] > upper + rounding) {
            return fail(why, FAIL_INVALID, "probes",
                        "probes[%zu] is outside the box: its %c is %.15g, not from %.15g to %.15g", number,
                        "xyz"[axis], position[axis], lower, upper);
        }
        const double place = (position[axis] - lower) / box->size[axis] * cells;
        const bool is_on_face = fabs(place - round(place)) <= rounding / box->size[axis] * cells;
        point[axis] = fmin(fmax(is_on_face ? round(place) : place, 0), cells);
    }
    return true;
}

static bool resolve_probes(relax_spec *spec, failure *why)
{
    const json_t *const given = spec->probes.value;
    if (given == NULL) {
        return param_drop(&spec->interpolation.origin, "interpolation", "without probes", why);
    }
    if (!json_is_array(given)) {
        return param_refuse("probes", given, "a list of points, such as [[0.5, 0.25]]", why);
    }
    const size_t count = json_array_size(given);
    if (count > MAX_PROBES) {
        return fail(why, FAIL_TOO_LARGE, "probes",
                    "there may be at most %d probes; read solution.npy for more", MAX_PROBES);
    }
    spec->points = must_allocate(count * sizeof *spec->points);
    spec->point_count = (int)count;
    size_t characters = 0;
    for (size_t i = 0; i < count; i++) {
        for (size_t axis = 0; axis < AXES; axis++) {
            characters += json_string_length(json_array_get(json_array_get(given, i), axis));
        }
        if (characters > MAX_PROBE_CHARACTERS) {
            return fail(why, FAIL_TOO_LARGE, "probes",
                        "the probes' formulas may have %d characters in all; give numbers",
                        MAX_PROBE_CHARACTERS);
        }
        if (!read_probe(&spec->box, json_array_get(given, i), i, spec->points[i], why)) {
            return false;
        }
    }
    return true;
}

bool geometry_resolve(relax_spec *spec, const job_inputs *inputs, failure *why)
{
    return resolve_cells(spec, inputs, why) && resolve_extent(spec, why) && resolve_probes(spec, why);
}
