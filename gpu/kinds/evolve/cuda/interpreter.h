/* Runs any program on the GPU without compiling it, in one precision. */
#pragma once

#include "gpu/device/device.h"
#include "gpu/kinds/evolve/model/model.h"
#include "gpu/kinds/evolve/nvrtc/arguments.h"

#ifdef __cplusplus
extern "C" {
#endif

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

typedef struct {
    device_stream *stream;
    bytecode *instructions;
    interpreted_program programs[EVOLVE_MAX_PROGRAMS];

    /* On the device, for a program whose slots do not fit in shared memory. */
    void *spilled_slots;
    size_t spilled_bytes;
} evolve_interpreter;

/* Start with {stream}. A failure is left in the stream. */
bool IN_PRECISION(interpreter_open)(evolve_interpreter *self, const evolve_model *model);
void IN_PRECISION(interpreter_close)(evolve_interpreter *self);

void IN_PRECISION(interpreter_run)(evolve_interpreter *self, const program_arguments *arguments);

/* Runs a wall's program at so many times, from that of the arguments, and stores one table after another. */
void IN_PRECISION(interpreter_tabulate)(evolve_interpreter *self, const program_arguments *arguments,
                                        int tables, double steps_apart);

#ifdef __cplusplus
}
#endif
