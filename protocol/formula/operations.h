/* The arithmetic of each of a formula's operations, for the host and a GPU alike. */
#pragma once

#include "protocol/base/reproducible.h"
#include "protocol/formula/tree.h"

/* A condition that is NaN gives NaN, so that the job refuses it. The branch that is not taken may hold
 * anything. */
PORTABLE double formula_if(double condition, double if_true, double if_false)
{
    if (condition == 0) {
        return if_false;
    }
    return isnan(condition) ? condition : if_true;
}

/* With the sign of b, as in Python. fmod is exact everywhere. */
PORTABLE double formula_mod(double a, double b)
{
    const double remainder = fmod(a, b);
    if (remainder == 0) {
        return copysign(0.0, b);
    }
    return (remainder < 0) == (b < 0) ? remainder : remainder + b;
}

/*
 * The libraries' hypot differs in the last place between host and GPU, which would put a cell on a circle
 * inside it on one and outside on the other. Scaling by a power of two is exact, and keeps the squares in
 * range.
 */
PORTABLE double formula_hypot(double a, double b, double c)
{
    const double sum = fabs(a) + fabs(b) + fabs(c);
    double scale = 1;
    double unscale = 1;
    if (sum > 0x1p500) {
        scale = 0x1p-600;
        unscale = 0x1p600;
    } else if (sum < 0x1p-400) {
        scale = 0x1p700;
        unscale = 0x1p-700;
    }
    a *= scale;
    b *= scale;
    c *= scale;
    return sqrt(a * a + b * b + c * c) * unscale;
}

// clang-format off
PORTABLE double formula_unary(formula_operation operation, double a)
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
    case FORMULA_ERF:   return REPRODUCIBLE(erf)(a);
    case FORMULA_ERFC:  return REPRODUCIBLE_ERFC(a);
    case FORMULA_SIGN:  return formula_if(a, copysign(1.0, a), 0);
    case FORMULA_NOT:   return formula_if(a, 0, 1);
    default:            return -a;
    }
}

PORTABLE double formula_binary(formula_operation operation, double a, double b)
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
    case FORMULA_MOD:           return formula_mod(a, b);
    case FORMULA_HYPOT2:        return formula_hypot(a, b, 0);
    case FORMULA_AND:           return formula_if(a, formula_if(b, 1, 0), 0);
    case FORMULA_OR:            return formula_if(a, 1, formula_if(b, 1, 0));
    case FORMULA_LESS:          return a < b;
    case FORMULA_LESS_EQUAL:    return a <= b;
    case FORMULA_GREATER:       return a > b;
    case FORMULA_GREATER_EQUAL: return a >= b;
    case FORMULA_EQUAL:         return a == b;
    default:                    return a != b;
    }
}
// clang-format on

PORTABLE double formula_ternary(formula_operation operation, double a, double b, double c)
{
    return operation == FORMULA_IF ? formula_if(a, b, c) : formula_hypot(a, b, c);
}
