/* Runs any program on the GPU without compiling it, in one precision. */
#pragma once

#include "gpu/device/device.h"
#include "gpu/kinds/evolve/cuda/instructions.h"

#ifdef __cplusplus
extern "C" {
#endif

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
