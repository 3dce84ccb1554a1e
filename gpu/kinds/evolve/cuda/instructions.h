/* The instructions that the GPU's interpreter runs, in one precision. */
#pragma once

#include "gpu/kinds/evolve/model/model.h"
#include "gpu/kinds/evolve/nvrtc/arguments.h"

/* What an instruction does to the accumulator `a`, given its second operand `b` and its third, `c`. */
typedef enum {
    CODE_ADD,           /* a + b */
    CODE_MULTIPLY,      /* a b */
    CODE_SUBTRACT,      /* a - b */
    CODE_SUBTRACT_FROM, /* b - a */
    CODE_FMA,           /* a b + c */
    CODE_FMA_ONTO,      /* c b + a */
    CODE_NUMBER,        /* leaves it as it is, and puts `number` in the result's slot */
    CODE_LOAD,
    CODE_STORE,
    CODE_CHECK,
    CODE_LEAF,    /* any other `operation` without operands */
    CODE_FUNCTION /* any other, of a, b and c, of which b is never a number */
} bytecode_kind;

enum {
    NO_SLOT = -1,
    NOT_A_CELL = 1 << 4 * AXES /* beside an offset_mask: the padding of a row, or past the grid's end */
};

/* Of a load with a plain wall: sign * (the value at `distance` from the cell) + shift, in every bit. */
typedef struct {
    int64_t distance;
    real sign;
    real shift;
    bool is_plain;
} plain_ghost;

/* The first 16 bytes are all that a sum or a product reads, unless it has a number. */
typedef struct __attribute__((aligned(16))) {
    bytecode_kind kind;
    int result; /* a slot, or NO_SLOT if only the accumulator needs it */

    /* Slots. Without the first the accumulator is used as it is, and without the second, `number`. */
    int operands[3];
    int index;
    real number;

    int64_t distance; /* of a load: its offset within an array, */
    unsigned mask;    /* and as an offset_mask with NOT_A_CELL */
    int8_t offset[AXES];
    bool is_lasting;
    evolve_operation operation;
    plain_ghost ghost;
} bytecode;

typedef struct {
    const bytecode *instructions; /* on the device */
    int count;
    int slots;
} interpreted_program;
