/*
 * The fused kernel for a small 2-D grid, a short job, or a step that is too large to stream. See tile.cuh
 * first.
 *
 * The whole grid is one plane. A block loads its tile into registers, takes the pass's steps in a loop, and
 * stores it. The text has only one step, so it is quick to compile, a pass may have any number of them, and
 * the compiler moves what no step changes out of the loop.
 *
 * After this file comes the `Pipeline`: the windows, and the stages in order.
 */
#pragma once

#include "gpu/kinds/evolve/nvrtc/window.cuh"

template <typename Pipeline> static __device__ __forceinline__ void run_pass(const fused_arguments &given)
{
    tile here(given);
    Pipeline pipeline;
    pipeline.load(here);
    int step = 0;
#pragma unroll 1
    do {
        pipeline.advance(here, step);
    } while (++step < given.steps);
    pipeline.store(here);
    here.report_failure();
}
