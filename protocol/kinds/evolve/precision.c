#include "protocol/kinds/evolve/precision.h"

#include "protocol/base/memory.h"
#include "protocol/formula/operations.h"
#include "protocol/kinds/evolve/traits.h"

#include <float.h>
#include <stdlib.h>

static const double MAX_ROUNDING_OF_SIZE = 1e-4;

/* NaN if it varies. `values` has those of the nodes before it. */
static double value_of(const evolve_spec *spec, const formula_node *node, const double *values)
{
    if (node->operation == FORMULA_NUMBER || node->operation == FORMULA_CONSTANT) {
        return node->number;
    }
    if (node->operation == FORMULA_VARIABLE && node->index == VARIABLE_H) {
        return evolve_h(spec);
    }
    if (node->operation == FORMULA_VARIABLE && node->index == VARIABLE_DT) {
        return spec->step_length;
    }
    const int arity = formula_arity(node->operation);
    double operands[FORMULA_MAX_OPERANDS] = {0};
    for (int k = 0; k < arity; k++) {
        operands[k] = values[node->operands[k]];
        if (isnan(operands[k])) {
            return NAN;
        }
    }
    switch (arity) {
    case 0:
        return NAN;
    case 1:
        return formula_unary(node->operation, operands[0]);
    case 2:
        return formula_binary(node->operation, operands[0], operands[1]);
    default:
        return formula_ternary(node->operation, operands[0], operands[1], operands[2]);
    }
}

/* As an operand of `use`. A limit such as 1e99 may as well be infinite, and only a tiny factor is missed as
 * 0. */
static bool check_value(const formula_field *field, double value, formula_operation use, failure *why)
{
    const bool is_limit =
        use == FORMULA_MIN || use == FORMULA_MAX || (use >= FORMULA_LESS && use <= FORMULA_NOT_EQUAL);
    const bool is_factor = use == FORMULA_MULTIPLY || use == FORMULA_DIVIDE;
    const bool overflows = !is_limit && isfinite(value) && fabs(value) > FLT_MAX;
    const bool underflows = is_factor && value != 0 && fabs(value) < FLT_MIN;
    if (!overflows && !underflows) {
        return true;
    }
    fail(why, FAIL_INVALID, field->key,
         "%s: a part of it is %.3g, which fp32 cannot hold; choose other units or fp64", field->key, value);
    return blame_outermost(why);
}

static bool check_parts(const evolve_spec *spec, const formula_field *field, failure *why)
{
    const formula *const tree = &field->program;
    double *const values = must_allocate((size_t)tree->count * sizeof *values);
    bool fits = true;
    for (int i = 0; fits && i < tree->count; i++) {
        const formula_node *const node = &tree->nodes[i];
        values[i] = value_of(spec, node, values);
        for (int k = 0; fits && isnan(values[i]) && k < formula_arity(node->operation); k++) {
            fits = check_value(field, values[node->operands[k]], node->operation, why);
        }
    }
    fits = fits && check_value(field, values[tree->count - 1], FORMULA_MULTIPLY, why);
    free(values);
    return fits;
}

/* Far from 0, fp32 cannot tell places in the box apart. */
static bool check_coordinates(const evolve_spec *spec, const formula_field *field, failure *why)
{
    const grid_box *const box = &spec->grid.box;
    for (int axis = 0; axis < box->dimensions; axis++) {
        const double rounding = FLT_EPSILON * fabs(box->origin[axis]);
        if (rounding > MAX_ROUNDING_OF_SIZE * box->size[axis] && formula_uses(&field->program, axis)) {
            return fail(why, FAIL_INVALID, "origin",
                        "%s names %c, which fp32 holds only to about %.2g so far from 0; move the origin, or "
                        "choose fp64",
                        field->key, "xyz"[axis], rounding);
        }
    }
    return true;
}

static bool check_formula(const evolve_spec *spec, const formula_field *field, failure *why)
{
    return field == NULL || field->program.count == 0 ||
           (check_coordinates(spec, field, why) && check_parts(spec, field, why));
}

static bool check_walls(const evolve_spec *spec, const evolve_field *field, failure *why)
{
    for (int wall = 0; wall < 2 * spec->grid.box.dimensions; wall++) {
        const evolve_field_wall *const own = &field->walls[wall / 2][wall % 2];
        if (own->values != NULL && own->values->form == FIELD_FORMULA &&
            !check_formula(spec, &own->values->formula, why)) {
            return false;
        }
    }
    return true;
}

bool evolve_check_precision(const evolve_spec *spec, failure *why)
{
    if (spec->grid.precision.value != GRID_FP32) {
        return true;
    }
    bool fits = true;
    for (int index = 0; fits && index < spec->field_count; index++) {
        const evolve_field *const field = evolve_field_at(spec, index);
        fits = check_formula(spec, &field->initial.formula, why) && check_formula(spec, field->rule, why) &&
               check_walls(spec, field, why);
    }
    for (size_t index = 0; fits && index < spec->measure.count; index++) {
        fits = check_formula(spec, evolve_measure_at(spec, index), why);
    }
    return fits;
}
