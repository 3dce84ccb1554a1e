/* Runs any program on the GPU without compiling it, in one precision. */
#pragma once

#include "gpu/device/device.h"
#include "gpu/kinds/evolve/model/model.h"
#include "gpu/kinds/evolve/nvrtc/arguments.h"

#ifdef __cplusplus
extern "C" {
#endif

/* An instruction whose values are in numbered slots. */
typedef struct __attribute__((aligned(16))) {
    int operation;
    int result;
    int operands[3];
    int index;
    int8_t offset[AXES];
    bool is_lasting;
    unsigned mask;    /* of a load: its offset_mask, */
    int64_t distance; /* and how far that is in an array */
    real number;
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

#ifdef __cplusplus
}
#endif
