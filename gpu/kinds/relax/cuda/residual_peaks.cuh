/* The peaks of a task_residual, for the kernels that find a residual on their way. */
#pragma once

#include "gpu/kinds/relax/cuda/kernels.cuh"
#include "gpu/kinds/relax/ops/stencil.h"

namespace
{

/* Magnitudes order as their bits do, with NaN above all, so integer comparisons serve. */
struct residual_peaks {
    real_bits largest_residual = 0;
    real_bits largest_term = 0;

    static __device__ void raise(real_bits &peak, real value, bool counts)
    {
        const real_bits bits = bits_of_real(fabs(value));
        peak = counts && bits > peak ? bits : peak;
    }

    /* Returns the cell's residual. */
    __device__ real measure(const cell_links &links, const neighbourhood &u, real load, int axes, bool counts)
    {
        const real residual = residual_of(&links, &u, load, axes);
        raise(largest_residual, residual, counts);
        raise(largest_term, links_diagonal(&links) * u.centre, counts);
        return residual;
    }

    /* For a whole warp, into a reduction that was cleared before the launch. */
    __device__ void report(relax_reduction *reduction) const
    {
        const real peaks[] = {real_of_bits(largest_residual), real_of_bits(largest_term)};
        UNROLL
        for (int k = 0; k < 2; k++) {
            unsigned long long bits = bits_of_double(fabs((double)peaks[k]));
            for (int distance = WARP_LANES / 2; distance > 0; distance /= 2) {
                bits = max(bits, __shfl_down_sync(ALL_LANES, bits, distance));
            }
            if (lane_index() == 0) {
                atomicMax(reinterpret_cast<unsigned long long *>(&reduction->peaks[k]), bits);
            }
        }
    }
};

} // namespace
