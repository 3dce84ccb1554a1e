#include "protocol/kinds/evolve/precision.h"

#include "protocol/base/memory.h"
#include "protocol/formula/operations.h"
#include "protocol/kinds/evolve/traits.h"

#include <float.h>
#include <stdlib.h>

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

/* A tiny term of a sum or a comparison may as well be 0, but a tiny factor may not. */
static bool check_value(const formula_field *field, double value, bool is_factor, failure *why)
{
    const bool overflows = isfinite(value) && fabs(value) > FLT_MAX;
    const bool underflows = is_factor && value != 0 && fabs(value) < FLT_MIN;
    if (!overflows && !underflows) {
        return true;
    }
    fail(why, FAIL_INVALID, field->key,
         "%s: a part of it is %.3g, which fp32 cannot hold; choose other units or fp64", field->key, value);
    return blame_outermost(why);
}

static bool check_formula(const evolve_spec *spec, const formula_field *field, failure *why)
{
    if (field == NULL || field->program.count == 0) {
        return true;
    }
    const formula *const tree = &field->program;
    double *const values = must_allocate((size_t)tree->count * sizeof *values);
    bool fits = true;
    for (int i = 0; fits && i < tree->count; i++) {
        const formula_node *const node = &tree->nodes[i];
        const bool has_factors = node->operation == FORMULA_MULTIPLY || node->operation == FORMULA_DIVIDE;
        values[i] = value_of(spec, node, values);
        for (int k = 0; fits && isnan(values[i]) && k < formula_arity(node->operation); k++) {
            fits = check_value(field, values[node->operands[k]], has_factors, why);
        }
    }
    fits = fits && check_value(field, values[tree->count - 1], true, why);
    free(values);
    return fits;
}

bool evolve_check_precision(const evolve_spec *spec, failure *why)
{
    if (spec->grid.precision.value != GRID_FP32) {
        return true;
    }
    bool fits = true;
    for (int index = 0; fits && index < spec->field_count; index++) {
        const evolve_field *const field = evolve_field_at(spec, index);
        fits = check_formula(spec, &field->initial.formula, why) && check_formula(spec, field->rule, why);
    }
    for (size_t index = 0; fits && index < spec->measure.count; index++) {
        fits = check_formula(spec, evolve_measure_at(spec, index), why);
    }
    return fits;
}
