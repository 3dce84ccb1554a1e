/*
 * A formula's syntax tree is one array of nodes in post-order: each comes after its operands, and the last is
 * the root. A consumer therefore walks it with a loop. It must, since a long sum is a tree as deep as it has
 * terms. The array holds no pointers, and is copied to a device as it is.
 */
#pragma once

#include "protocol/base/portable.h"

enum {
    FORMULA_MAX_CHARACTERS = 65536, /* and nodes, since each takes a character */
    FORMULA_MAX_DEPTH = 200,
    FORMULA_MAX_OPERANDS = 3,
    FORMULA_AXES = 3,
    FORMULA_MAX_OFFSET = 2, /* of a neighbour, in cells along each axis */

    /* The values that evaluation holds at once. Each level of nesting leaves at most seven waiting. */
    FORMULA_MAX_STACK = 7 * (FORMULA_MAX_DEPTH + 1)
};

/* In order of how many operands they take. */
typedef enum {
    FORMULA_NUMBER,
    FORMULA_CONSTANT, /* a number that has a name */
    FORMULA_VARIABLE,

    /* These read the field `index`, and are found only in a stencil's formula. */
    FORMULA_FIELD,      /* at `offset` */
    FORMULA_DERIVATIVE, /* along the axis whose `offset` is 1 */
    FORMULA_LAPLACE,
    FORMULA_DIFFUSE, /* with the field `coefficient` */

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
    FORMULA_ERF,
    FORMULA_ERFC,
    FORMULA_SIGN,
    FORMULA_NOT,

    FORMULA_ADD,
    FORMULA_SUBTRACT,
    FORMULA_MULTIPLY,
    FORMULA_DIVIDE,
    FORMULA_POWER,
    FORMULA_ATAN2,
    FORMULA_MIN,
    FORMULA_MAX,
    FORMULA_MOD,
    FORMULA_HYPOT2,
    FORMULA_LESS,
    FORMULA_LESS_EQUAL,
    FORMULA_GREATER,
    FORMULA_GREATER_EQUAL,
    FORMULA_EQUAL,
    FORMULA_NOT_EQUAL,
    FORMULA_AND,
    FORMULA_OR,

    FORMULA_IF,
    FORMULA_HYPOT3
} formula_operation;

/* 16 bytes, as every thread of a GPU reads every node. */
typedef struct {
    formula_operation operation;
    int index; /* of a variable, a field or a constant, in the scope that the formula was parsed in */
    union {
        double number;
        uint16_t operands[FORMULA_MAX_OPERANDS]; /* indices of nodes, from left to right */
        struct {
            int column; /* of a variable or a field in the text, for a later refusal */
            int8_t offset[FORMULA_AXES];
            uint8_t coefficient;
        };
    };
} formula_node;

PORTABLE bool formula_reads_field(formula_operation operation)
{
    return operation >= FORMULA_FIELD && operation <= FORMULA_DIFFUSE;
}

PORTABLE int formula_arity(formula_operation operation)
{
    return (operation >= FORMULA_NEGATE) + (operation >= FORMULA_ADD) + (operation >= FORMULA_IF);
}
