/* The ways in which the CPU advances a board, or a batch of soups. */
#pragma once

#include "gpu/kinds/life/backend.h"

extern const life_stepper LIFE_BANDS;    /* a Life-like rule */
extern const life_stepper LIFE_SPARSE;   /* the same, on a board that is sparse */
extern const life_stepper LIFE_IN_PLACE; /* any other */

life_batch_needs life_batch_needs_on_cpu(device_stream *stream, const life_batch *batch,
                                         kernel_module *module);
void life_run_batch_on_cpu(device_stream *stream, const life_batch *batch, kernel_module *module);
