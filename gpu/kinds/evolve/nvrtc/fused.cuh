/*
 * Several steps, with all their stages, in one pass over memory: temporal blocking, streamed along the grid's
 * last axis. NVRTC compiles this with a job's formulas.
 *
 * A plane is a row of a 2-D grid, or a layer of a 3-D one. A block takes a tile of each plane in a band of
 * them, and a thread WIDTH neighbouring cells of the tile. Each iteration loads one plane, at the front.
 * Every stage then makes one plane, as far behind the front as its neighbours require, and only the last
 * step's is stored. What a stage has made stays in a window of registers until the later ones have read it.
 *
 * Each stage spoils as many cells at the edge of the tile and the band as it reaches. Tiles and bands
 * therefore overlap by a halo, which is computed twice and stored once, and no block waits for another.
 *
 * The generated text defines these constants before it includes this file:
 *
 *   DIMENSIONS, PERIODIC_AXES    the second has a bit for each
 *   WIDTH, LAST_WIDTH            a thread's cells, and those of the last in a row of the grid
 *   TILE_LANES, TILE_ROWS        a block's threads along x and y. A 2-D tile is one warp, with one row
 *   HALO_X, HALO_Y, HALO_PLANES  on each side. The first is a multiple of WIDTH
 *   MAX_LAG                      the planes by which the last stage is behind the front
 *   UNROLLED                     iterations in the loop's body, so that windows turn without moves
 *   ROWS_ARE_ALIGNED             each row starts at a multiple of WIDTH
 *   PLANES_WRAP_ONCE             no plane that is touched is a whole period away from the box
 *
 * After it comes the `Pipeline`: the windows, and the stages in order.
 */
#pragma once

#include "gpu/kinds/evolve/nvrtc/window.cuh"

/* The tile's rows of one window, for its `publish` and `extend`. */
static __device__ __forceinline__ cells *shared_rows(int buffer)
{
    extern __shared__ cells buffers[];
    return buffers + buffer * TILE_THREADS;
}

/* It may run past the band's end, where nothing is stored. */
template <typename Pipeline, bool IS_NEAR_WALL, int ITERATIONS>
static __device__ __forceinline__ void stream_from(tile &here, int front)
{
    Pipeline pipeline;
    pipeline.fetch(here, front);
#pragma unroll 1
    do {
        UNROLL
        for (int i = 0; i < ITERATIONS; i++) {
            pipeline.template advance<IS_NEAR_WALL>(here, front++);
        }
    } while (front < here.end_plane + MAX_LAG);
}

/* Only the bands beside a wall make ghost planes. Their loop is slower, so the plan makes them shorter. */
template <typename Pipeline> static __device__ __forceinline__ void stream_band(const fused_arguments &given)
{
    tile here(given);
    const int front = here.first_plane - HALO_PLANES;

    /* After a vote the compiler knows that all lanes agree, and does not guard each shuffle against
     * divergence. */
    const bool is_near_wall =
        __any_sync(~0U, front < 0 || here.end_plane + HALO_PLANES > here.plane_count()) != 0;
    if constexpr (is_periodic(STREAM_AXIS) || HALO_PLANES == 0) {
        stream_from<Pipeline, false, UNROLLED>(here, front);
    } else if (UNROLLED == 1 || is_near_wall) {
        stream_from<Pipeline, true, 1>(here, max(front, 0));
    } else if constexpr (UNROLLED > 1) {
        stream_from<Pipeline, false, UNROLLED>(here, front);
    }
    if (here.first_failure != NO_FAILURE) {
        report_divergence(given.common.task, divergence_of(given.common.task.step, 0) + here.first_failure);
    }
}
