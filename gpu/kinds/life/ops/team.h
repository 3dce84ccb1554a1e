/* The threads that work on one soup: a block on a GPU, and a single thread on the CPU. */
#pragma once

#include "protocol/base/portable.h"

#ifdef __CUDACC__

#include "gpu/device/warp.cuh"

/* All of a team's threads call such a function together. */
#define TEAMWORK static __device__ __forceinline__

/* Before a loop that a team shares out, whose iterations therefore do not depend on each other. */
#define SHARED_LOOP

/* Of a soup's words. It is as wide as a register, which the CPU's vectoriser needs too. */
typedef int team_index;

TEAMWORK int team_rank()
{
    return (int)threadIdx.x;
}

TEAMWORK int team_size()
{
    return (int)blockDim.x;
}

TEAMWORK void team_sync()
{
    __syncthreads();
}

/* Gives every thread the sum, and synchronises them. */
TEAMWORK uint64_t team_sum(uint64_t value)
{
    for (int distance = WARP_LANES / 2; distance > 0; distance /= 2) {
        value += __shfl_xor_sync(ALL_LANES, value, distance);
    }
    __syncthreads();
    if (team_size() == WARP_LANES) {
        return value;
    }
    __shared__ uint64_t of_warps[WARP_LANES];
    if (team_rank() % WARP_LANES == 0) {
        of_warps[team_rank() / WARP_LANES] = value;
    }
    __syncthreads();
    uint64_t sum = 0;
    for (int warp = 0; warp < team_size() / WARP_LANES; warp++) {
        sum += of_warps[warp];
    }
    return sum;
}

/* Threads that run in step can try one condition for so many cases at once. */
constexpr uint32_t TEAM_LANES = WARP_LANES;

/* Of the lanes in the caller's warp, how many come before the first for which it is false. */
TEAMWORK uint32_t team_lanes_while(bool condition)
{
    const unsigned failing = __ballot_sync(ALL_LANES, !condition);
    return failing != 0 ? __ffs((int)failing) - 1 : TEAM_LANES;
}

TEAMWORK void lower_atomically(uint64_t *least, uint64_t value)
{
    atomicMin((unsigned long long *)least, (unsigned long long)value);
}

#else

#define TEAMWORK PORTABLE
#define SHARED_LOOP _Pragma("GCC ivdep")
typedef int64_t team_index;

TEAMWORK int team_rank(void)
{
    return 0;
}

TEAMWORK int team_size(void)
{
    return 1;
}

TEAMWORK void team_sync(void)
{
}

TEAMWORK uint64_t team_sum(uint64_t value)
{
    return value;
}

enum {
    TEAM_LANES = 1
};

TEAMWORK uint32_t team_lanes_while(bool condition)
{
    return condition;
}

TEAMWORK void lower_atomically(uint64_t *least, uint64_t value)
{
#pragma omp critical(lower_atomically)
    *least = value < *least ? value : *least;
}

#endif

TEAMWORK void team_copy(uint64_t *to, const uint64_t *from, int words)
{
    for (int i = team_rank(); i < words; i += team_size()) {
        to[i] = from[i];
    }
    team_sync();
}
