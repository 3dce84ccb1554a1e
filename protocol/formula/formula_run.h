/* A compiled formula is a program for a stack machine, which runs on the host or on a GPU. */
#pragma once

#include "protocol/base/portable.h"
#include "protocol/base/reproducible.h"

enum {
    FORMULA_STACK = 1024 /* each level of nesting holds at most five values */
};

/* In order of how many operands they take. */
typedef enum {
    FORMULA_NUMBER,
    FORMULA_VARIABLE,

    FORMULA_NEGATE,
    FORMULA_SIN,
    FORMULA_COS,
    FORMULA_TAN,
    FORMULA_ASIN,
    FORMULA_ACOS,
    FORMULA_ATAN,
    FORMULA_SINH,
    FORMULA_COSH,
    FORMULA_TANH,
    FORMULA_EXP,
    FORMULA_LOG,
    FORMULA_LOG10,
    FORMULA_SQRT,
    FORMULA_ABS,
    FORMULA_FLOOR,
    FORMULA_CEIL,
    FORMULA_ROUND,

    FORMULA_ADD,
    FORMULA_SUBTRACT,
    FORMULA_MULTIPLY,
    FORMULA_DIVIDE,
    FORMULA_POWER,
    FORMULA_ATAN2,
    FORMULA_MIN,
    FORMULA_MAX,
    FORMULA_LESS,
    FORMULA_AT_MOST,
    FORMULA_GREATER,
    FORMULA_AT_LEAST,
    FORMULA_EQUAL,
    FORMULA_UNEQUAL,

    FORMULA_IF
} formula_operation;

typedef struct {
    formula_operation operation;
    int variable;
    double number;
} formula_step;

PORTABLE int formula_operands(formula_operation operation)
{
    return (operation >= FORMULA_NEGATE) + (operation >= FORMULA_ADD) + (operation >= FORMULA_IF);
}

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
    case FORMULA_ADD:      return a + b;
    case FORMULA_SUBTRACT: return a - b;
    case FORMULA_MULTIPLY: return a * b;
    case FORMULA_DIVIDE:   return a / b;
    case FORMULA_POWER:    return REPRODUCIBLE(pow)(a, b);
    case FORMULA_ATAN2:    return REPRODUCIBLE(atan2)(a, b);
    case FORMULA_MIN:      return a < b || isnan(a) ? a : b; /* fmin would hide a NaN */
    case FORMULA_MAX:      return a > b || isnan(a) ? a : b;
    case FORMULA_LESS:     return a < b;
    case FORMULA_AT_MOST:  return a <= b;
    case FORMULA_GREATER:  return a > b;
    case FORMULA_AT_LEAST: return a >= b;
    case FORMULA_EQUAL:    return a == b;
    default:               return a != b;
    }
}
// clang-format on

/* NOLINTBEGIN(clang-analyzer-core.*): the parser pushes every operand that a step takes */

/* `stack` has room for the formula's `stack` values, which are at most FORMULA_STACK. */
PORTABLE double formula_run(const formula_step *steps, int count, const double *values, double *stack)
{
    double top = 0; /* the rest lie below `above` */
    double *above = stack;
    for (const formula_step *step = steps; step < steps + count; step++) {
        switch (formula_operands(step->operation)) {
        case 0:
            *above++ = top;
            top = step->operation == FORMULA_NUMBER ? step->number : values[step->variable];
            break;
        case 1:
            top = formula_apply_to_one(step->operation, top);
            break;
        case 2:
            top = formula_apply_to_two(step->operation, *--above, top);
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
