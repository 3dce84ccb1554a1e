/*
 * The fused kernel for a large grid: temporal blocking, streamed along the grid's last axis. See tile.cuh
 * first.
 *
 * A block takes its tile of each plane in a band of them. Each iteration loads one plane, at the front. Every
 * stage of every step then makes one plane, as far behind the front as its neighbours require, and only the
 * last step's is stored. What a stage has made stays in a window of registers until the later ones have read
 * it. Bands overlap by a halo, as tiles do.
 *
 * The generated text defines these constants too:
 *
 *   HALO_PLANES  on each side of a band
 *   MAX_LAG      the planes by which the last stage is behind the front
 *   UNROLLED     iterations in the loop's body, so that windows turn without moves
 *
 * After this file comes the `Pipeline`: the windows, and the stages in order.
 */
#pragma once

#include "gpu/kinds/evolve/nvrtc/window.cuh"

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
template <typename Pipeline> static __device__ __forceinline__ void run_pass(const fused_arguments &given)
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
    here.report_failure();
}
