/*
 * Evaluates a formula's tree, on the host or on a GPU. The nodes are in post-order, so one pass over them
 * with a stack of values does it, with no recursion and no use of their links.
 */
#pragma once

#include "protocol/base/reproducible.h"
#include "protocol/formula/tree.h"

// clang-format off
PORTABLE double formula_apply_to_one(formula_operation operation, double a)
{
    switch (operation) {
    case FORMULA_SIN:   return REPRODUCIBLE(sin)(a);
    case FORMULA_COS:   return REPRODUCIBLE(cos)(a);
    case FORMULA_TAN:   return REPRODUCIBLE(tan)(a);
    case FORMULA_ASIN:  return REPRODUCIBLE(asin)(a);
    case FORMULA_ACOS:  return REPRODUCIBLE(acos)(a);
    case FORMULA_ATAN:  return REPRODUCIBLE(atan)(a);
    case FORMULA_SINH:  return REPRODUCIBLE(sinh)(a);
    case FORMULA_COSH:  return REPRODUCIBLE(cosh)(a);
    case FORMULA_TANH:  return REPRODUCIBLE(tanh)(a);
    case FORMULA_EXP:   return REPRODUCIBLE(exp)(a);
    case FORMULA_LOG:   return REPRODUCIBLE(log)(a);
    case FORMULA_LOG10: return REPRODUCIBLE(log10)(a);
    case FORMULA_SQRT:  return sqrt(a);
    case FORMULA_ABS:   return fabs(a);
    case FORMULA_FLOOR: return floor(a);
    case FORMULA_CEIL:  return ceil(a);
    case FORMULA_ROUND: return round(a);
    default:            return -a;
    }
}

PORTABLE double formula_apply_to_two(formula_operation operation, double a, double b)
{
    switch (operation) {
    case FORMULA_ADD:           return a + b;
    case FORMULA_SUBTRACT:      return a - b;
    case FORMULA_MULTIPLY:      return a * b;
    case FORMULA_DIVIDE:        return a / b;
    case FORMULA_POWER:         return REPRODUCIBLE(pow)(a, b);
    case FORMULA_ATAN2:         return REPRODUCIBLE(atan2)(a, b);
    case FORMULA_MIN:           return a < b || isnan(a) ? a : b; /* fmin would hide a NaN */
    case FORMULA_MAX:           return a > b || isnan(a) ? a : b;
    case FORMULA_LESS:          return a < b;
    case FORMULA_LESS_EQUAL:    return a <= b;
    case FORMULA_GREATER:       return a > b;
    case FORMULA_GREATER_EQUAL: return a >= b;
    case FORMULA_EQUAL:         return a == b;
    default:                    return a != b;
    }
}
// clang-format on

/* NOLINTBEGIN(clang-analyzer-core.*): every operand comes before the node that takes it */

/* `stack` has room for the formula's `stack_size` values. */
PORTABLE double formula_run(const formula_node *nodes, int count, const double *values, double *stack)
{
    double top = 0; /* of the stack, kept in a register; the rest lie below `above` */
    double *above = stack;
    for (const formula_node *node = nodes; node < nodes + count; node++) {
        switch (formula_arity(node->operation)) {
        case 0:
            *above++ = top;
            top = node->operation == FORMULA_NUMBER ? node->number : values[node->variable];
            break;
        case 1:
            top = formula_apply_to_one(node->operation, top);
            break;
        case 2:
            top = formula_apply_to_two(node->operation, *--above, top);
            break;
        default:
            above -= 2;
            if (above[0] != 0) {
                top = isnan(above[0]) ? above[0] : above[1];
            }
        }
    }
    return top;
}

/* NOLINTEND(clang-analyzer-core.*) */
