/* The ways in which a GPU advances a board, or a batch of soups. */
#pragma once

#include "gpu/kinds/life/backend.h"

extern const life_stepper LIFE_STRIPS;  /* a Life-like rule, on any grid */
extern const life_stepper LIFE_BLOCKS;  /* any other of range 1 */
extern const life_stepper LIFE_WINDOWS; /* Larger than Life */

/* Another rule of range 1, that is compiled or is Brian's Brain, on a grid for which this is true. */
extern const life_stepper LIFE_OTHER_STRIPS;
bool life_strips_beat_blocks(const life_grid *grid);

/* Another rule of range 1, on a grid for which this is true. */
extern const life_stepper LIFE_WARP_TILES;
bool life_warp_tiles_beat_blocks(const life_board *board);

/* Any rule of range 1, on a plane for which this is true. */
extern const life_stepper LIFE_DUE_TILES;
bool life_is_sparse_on_gpu(const life_board *board, life_box box, uint64_t population);

/* The pitch that strips.cu needs, which suits the other steppers too. */
int64_t life_strips_pitch(int64_t width, bool torus);

/* For a Life-like rule; NULL unless the device can hold every tile of this board at once. */
const life_stepper *life_tiles_for(const life_board *board);

/* The `add_population` of a stepper that packs nothing. */
void life_count_on_gpu(const life_board *board, uint64_t *total);

life_batch_needs life_batch_needs_on_gpu(device_stream *stream, const life_batch *batch,
                                         kernel_module *module);
void life_run_batch_on_gpu(device_stream *stream, const life_batch *batch, kernel_module *module);

/* The same, by the general kernel. */
life_batch_needs life_needs_in_memory(device_stream *stream, const life_batch *batch);
void life_run_in_memory(device_stream *stream, const life_batch *batch);
