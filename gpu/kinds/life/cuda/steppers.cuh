/* The ways in which a GPU advances a board, or a batch of soups. */
#pragma once

#include "gpu/kinds/life/backend.h"

extern const life_stepper LIFE_STRIPS;  /* a Life-like rule, on any grid */
extern const life_stepper LIFE_TILES;   /* a Life-like rule, on a small grid */
extern const life_stepper LIFE_BLOCKS;  /* any other of range 1 */
extern const life_stepper LIFE_WINDOWS; /* Larger than Life */

/* The pitch that strips.cu needs, which suits the other steppers too. */
int64_t life_strips_pitch(int64_t width, bool torus);

/* Whether the device can hold every tile of this board at once. */
bool life_tiles_fit(const life_board *board);

/* The `add_population` of a stepper that packs nothing. */
void life_count_on_gpu(const life_board *board, uint64_t *total);

/* For a batch with a life_square_side, and for any. */
life_batch_needs life_needs_in_registers(device_stream *stream, const life_batch *batch,
                                         kernel_module *module);
void life_run_in_registers(device_stream *stream, const life_batch *batch, kernel_module *module);
life_batch_needs life_needs_in_memory(device_stream *stream, const life_batch *batch);
void life_run_in_memory(device_stream *stream, const life_batch *batch);
