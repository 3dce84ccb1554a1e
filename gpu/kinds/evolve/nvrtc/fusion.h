/* The shape of a fused kernel, and of its launches. tile.cuh explains the terms. */
#pragma once

#include "gpu/kinds/evolve/nvrtc/pipeline.h"
#include "gpu/kinds/evolve/nvrtc/timing.h"

/* What is in the kernel's text. */
typedef struct {
    bool is_looped; /* and else streamed */
    int width;
    int height;
    int tile_lanes;
    int tile_rows;
    int imposed_steps; /* of a looped pass, by a test; or 0 */

    /* These follow from the above and the pipeline. */
    int unrolled;
    int weight;          /* of the loop's body, as in program_summary */
    int resident_blocks; /* that a multiprocessor is to hold, which bounds their registers */
    int shared_rows;
    size_t shared_bytes;
} fusion_shape;

/* What is in its arguments. */
typedef struct {
    int steps; /* of a whole pass */
    int tiles[2];
    int halo[2];
    int band_planes;
    int band_shift;
    int64_t blocks;
    double seconds; /* for the whole job; infinite if the halo would fill the tile */
} pass_layout;

static inline int block_threads(const fusion_shape *shape)
{
    return shape->tile_lanes * shape->tile_rows;
}

/* A thread with fewer than four cells in a row draws a whole Philox block all the same. */
static inline int wasted_draws_weight(const fusion_shape *shape, const program_summary *stage)
{
    return (4 - shape->width) * shape->height * stage->draws * DRAW_WEIGHT;
}

/* The rows of shared memory in which a thread publishes a window. */
int published_rows(const fused_pipeline *pipeline, const fusion_shape *shape, const fused_window *held);

/* The neighbours within the plane that a thread fetches for a window. */
int extension_values(const fused_pipeline *pipeline, const fusion_shape *shape, const fused_window *held);

/* Sets `resident_blocks` and the shared memory. False if a block does not fit a multiprocessor. */
bool fit_blocks(const evolve_model *model, fusion_shape *shape, int registers, int shared_rows);

/* Sets `tiles` and `halo`, for the pipeline run so many times over. False if the halo would fill a tile. */
bool lay_out_tiles(const evolve_model *model, const fused_pipeline *pipeline, const fusion_shape *shape,
                   int repeats, pass_layout *layout);

/* Of a pass whose blocks take so many cycles on a multiprocessor, and load so many cells between them. */
double pass_seconds(const job_outline *job, const fused_pipeline *pipeline, double cycles,
                    double cells_loaded);

/* The steps for which the walls that name the time are tabulated at once. No pass may have more. */
int tabulated_steps(const evolve_model *model);
