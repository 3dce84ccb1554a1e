/*
 * What every formula of `evolve` is lowered to: a straight-line program that is run once for each cell.
 *
 * It is in single-assignment form: an operand is the index of an earlier instruction. Constants are folded,
 * repeated subexpressions are shared, and nothing is left that no store or check needs. Derivatives, `normal`
 * and the method of integration are spelled out, so whoever runs a program knows none of them.
 */
#pragma once

#include "protocol/grid/box.h"
#include "protocol/kinds/evolve/limits.h"

/* Each operation with the function of arithmetic.h that does it. */
// clang-format off
#define EVOLVE_UNARY_OPERATIONS(X)                                                                        \
    X(OP_NEGATE, real_negate) X(OP_ABS, real_abs) X(OP_SQRT, real_sqrt) X(OP_FLOOR, real_floor)           \
    X(OP_CEIL, real_ceil) X(OP_ROUND, real_round) X(OP_SIGN, real_sign)                                   \
    X(OP_EXP, real_exp) X(OP_LOG, real_log) X(OP_LOG10, real_log10) X(OP_SIN, real_sin)                   \
    X(OP_COS, real_cos) X(OP_TAN, real_tan) X(OP_ASIN, real_asin) X(OP_ACOS, real_acos)                   \
    X(OP_ATAN, real_atan) X(OP_SINH, real_sinh) X(OP_COSH, real_cosh) X(OP_TANH, real_tanh)               \
    X(OP_ERF, real_erf) X(OP_ERFC, real_erfc)

#define EVOLVE_BINARY_OPERATIONS(X)                                                                       \
    X(OP_ADD, real_add) X(OP_SUBTRACT, real_subtract) X(OP_MULTIPLY, real_multiply)                       \
    X(OP_DIVIDE, real_divide) X(OP_MIN, real_min) X(OP_MAX, real_max) X(OP_LESS, real_less)               \
    X(OP_LESS_EQUAL, real_less_equal) X(OP_EQUAL, real_equal) X(OP_NOT_EQUAL, real_not_equal)             \
    X(OP_HARMONIC_MEAN, real_harmonic_mean) X(OP_MOD, real_mod) X(OP_POWER, real_power)                   \
    X(OP_ATAN2, real_atan2)

#define EVOLVE_TERNARY_OPERATIONS(X)                                                                      \
    X(OP_FMA, real_fma) X(OP_SELECT, real_select) X(OP_IF, real_if) X(OP_HYPOT, real_hypot)
// clang-format on

#define EVOLVE_ENUMERATOR(operation, function) operation,

/* In order of how many operands they take. `index` and the rest are the instruction's. */
typedef enum {
    OP_NUMBER,  /* `number` */
    OP_TIME,    /* time_at(step, the program's `time_in_step`, dt) */
    OP_STEP,    /* the steps already done */
    OP_INDEX,   /* the cell's index along the axis `index` */
    OP_AT_WALL, /* 1 in the cells beside the wall `index`, which is 2 * axis + side; else 0 */
    OP_RANDOM,  /* from the stream `index`: see random.h */
    OP_LOAD,    /* from the array `index`, at `offset` from the cell. Beyond a wall, see ghosts.h */

    OP_STORE, /* to the array `index`, at the cell */
    OP_CHECK, /* if its operand is not finite, the field `index` has diverged */

    // clang-format off
    EVOLVE_UNARY_OPERATIONS(EVOLVE_ENUMERATOR)
    EVOLVE_BINARY_OPERATIONS(EVOLVE_ENUMERATOR)
    EVOLVE_TERNARY_OPERATIONS(EVOLVE_ENUMERATOR)
    EVOLVE_OPERATIONS
    // clang-format on
} evolve_operation;

PORTABLE int evolve_arity(evolve_operation operation)
{
    return (operation >= OP_STORE) + (operation >= OP_ADD) + (operation >= OP_FMA);
}

typedef struct {
    evolve_operation operation;
    int operands[3];
    int index;
    int8_t offset[AXES]; /* each from -2 to 2 */

    /* Of a number: it comes from no constant, length or dt, so it is the same for all of a sweep. */
    bool is_literal;

    /* Of a check: once it fails it would fail at every later step, so it need not be made at each. */
    bool is_lasting;

    double number; /* already rounded to the job's precision; it need not be finite */
} evolve_instruction;

/*
 * A program may store to an array that it loads only if every such load is at the cell itself, and serves
 * that store alone.
 */
typedef struct {
    evolve_instruction *instructions;
    int count;
    int id;              /* its place among the model's programs */
    double time_in_step; /* 0, 1/2 or 1 */
} evolve_program;

/* Each field has up to this many arrays, all with its walls. */
typedef enum {
    COPY_NOW,  /* before a step. The only one of a field that is fixed or a `value` */
    COPY_NEXT, /* after it */
    COPY_STAGE,
    COPY_SUM,
    EVOLVE_COPIES
} evolve_copy;

enum {
    PIXEL_FIELD = EVOLVE_MAX_FIELDS, /* the image, as a fixed field that is loaded only at the cell itself */
    RESULT_ARRAY = EVOLVE_COPIES * PIXEL_FIELD + 1, /* where a measure's or a wall's program stores */
    EVOLVE_ARRAYS
};

PORTABLE int array_of(int field, evolve_copy copy)
{
    return EVOLVE_COPIES * field + (int)copy;
}

PORTABLE int field_of(int array)
{
    return array / EVOLVE_COPIES;
}

/* It is rounded to the job's precision afterwards. */
PORTABLE double time_at(uint64_t step, double time_in_step, double dt)
{
    return ((double)step + time_in_step) * dt;
}
