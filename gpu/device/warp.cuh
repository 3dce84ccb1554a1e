/* What kernels have in common. It needs nothing of the host's, so NVRTC can include it too. */
#pragma once

#include "gpu/device/warp_lanes.h"
#include "protocol/base/portable.h"

constexpr unsigned ALL_LANES = 0xFFFFFFFF;

static __device__ __forceinline__ int64_t thread_index()
{
    return (int64_t)blockIdx.x * blockDim.x + threadIdx.x;
}

static __device__ __forceinline__ int64_t thread_count()
{
    return (int64_t)gridDim.x * blockDim.x;
}

static __device__ __forceinline__ int lane_index()
{
    return (int)(threadIdx.x % WARP_LANES);
}

/* Within its block. After a shuffle nvcc knows that all lanes agree, and holds it once for the warp. */
static __device__ __forceinline__ int uniform_warp_index()
{
    return __shfl_sync(ALL_LANES, (int)(threadIdx.x / WARP_LANES), 0);
}

/* Gives the sum to every lane of the warp, all of which must call. */
static __device__ __forceinline__ uint32_t warp_total(uint32_t value)
{
#if __CUDA_ARCH__ >= 800
    return __reduce_add_sync(ALL_LANES, value);
#else
    for (int distance = WARP_LANES / 2; distance > 0; distance /= 2) {
        value += __shfl_xor_sync(ALL_LANES, value, distance);
    }
    return value;
#endif
}

/* Adds up a value over the warp, all of whose lanes must call, with one atomic addition to `total`. */
static __device__ __forceinline__ void warp_add(uint64_t *total, uint64_t value)
{
    for (int distance = WARP_LANES / 2; distance > 0; distance /= 2) {
        value += __shfl_down_sync(ALL_LANES, value, distance);
    }
    if (lane_index() == 0 && value != 0) {
        add_atomically(total, value);
    }
}
