/* The mutations that a warp of demes.cu holds in shared memory until one of its lanes falls idle. */
#pragma once

#include "gpu/kinds/population/cuda/work_queue.cuh"

/* One that is only in its home deme. */
struct private_mutation {
    uint32_t index;
    uint32_t birth;
    uint32_t time;
    int32_t copies;
    int home;
};

/* Any mutation, but for its copies. */
struct __align__(8) mutation_header
{
    uint32_t index;
    uint32_t birth;
    uint32_t time;
    int dominance_piece;
    double selection;
};

template <int WIDTH> struct waiting_memory {
    private_mutation private_ones[3 * WARP_LANES];
    mutation_header headers[WARP_LANES];
    int32_t copies[WIDTH][WARP_LANES];
};

/* The places of a waiting list. All lanes call each method, which returns the lane's place, or -1 for none.
 */
struct warp_stack {
    int length = 0;

    __device__ __forceinline__ int push(bool joins)
    {
        const unsigned joining = __ballot_sync(ALL_LANES, joins);
        const int place = length + rank_among(joining);
        length += count_lanes(joining);
        __syncwarp();
        return joins ? place : -1;
    }

    __device__ __forceinline__ int pop(bool is_idle)
    {
        const unsigned idle = __ballot_sync(ALL_LANES, is_idle);
        const int place = length - 1 - rank_among(idle);
        length = max(length - count_lanes(idle), 0);
        __syncwarp();
        return is_idle ? max(place, -1) : -1;
    }
};

/* For a mutation that is in one deme. */
template <int WIDTH>
static __device__ __forceinline__ private_mutation as_private(const span &plan, const mutation &one)
{
    private_mutation found = {one.index, one.birth, one.time, 0, 0};
    for (int slot = 0; slot < slots_of(&plan, WIDTH); slot++) {
        found.home = one.copies[slot] > 0 ? slot : found.home;
        found.copies = one.copies[slot] > 0 ? one.copies[slot] : found.copies;
    }
    return found;
}

template <int WIDTH>
static __device__ __forceinline__ void expand_private(const span &plan, const private_mutation &from,
                                                      mutation *to)
{
    to->index = from.index;
    to->birth = from.birth;
    to->time = from.time;
    to->selection = 0;
    for (int slot = 0; slot < slots_of(&plan, WIDTH); slot++) {
        to->copies[slot] = slot == from.home ? from.copies : 0;
    }
}

/* Whether a mutation is in one deme, and has from 1 to `max_copies` there. `copies_in` takes a slot. */
template <int WIDTH, typename Copies>
static __device__ __forceinline__ bool is_private(const span &plan, int32_t max_copies, Copies copies_in)
{
    int demes = 0;
    int32_t any = 0;
    for (int slot = 0; slot < slots_of(&plan, WIDTH); slot++) {
        const int32_t copies = copies_in(slot);
        demes += copies > 0;
        any |= copies;
    }
    return (demes == 1) & (any <= max_copies);
}
