/* What the kernels that run a span have in common: a warp's supply of items, and their disposal. */
#pragma once

#include "gpu/device/launch.cuh"
#include "gpu/kinds/population/backend.h"

constexpr int SPAN_THREADS = 128;

void population_run_one_deme(device_stream *stream, const span *plan);
void population_run_demes(device_stream *stream, const span *plan);

static __device__ __forceinline__ uint64_t count_up(uint64_t *counter, uint64_t amount)
{
    return atomicAdd((unsigned long long *)counter, (unsigned long long)amount);
}

static __device__ __forceinline__ int count_lanes(unsigned lanes)
{
    return __popc((int)lanes);
}

/* How many lanes below this one have their bit set. */
static __device__ __forceinline__ int rank_among(unsigned lanes)
{
    unsigned below = 0;
    asm("mov.u32 %0, %%lanemask_lt;" : "=r"(below));
    return count_lanes(lanes & below);
}

static __device__ __forceinline__ void load_normals(normal_piece *shared, const span &plan)
{
    for (unsigned i = threadIdx.x; i < NORMAL_PIECES; i += SPAN_THREADS) {
        shared[i] = plan.normals[i];
    }
    __syncthreads();
}

/*
 * Lives differ a thousandfold in length, so warps take items as they need them, a hand at a time. The
 * oldest mutations come first, which leaves only short lives for the end of the launch.
 */
struct dealer {
    int hand; /* items taken at a time */
    int left = 0;
    uint64_t next = 0;
    bool exhausted = false;
    int cohort_hint = 0;
    uint64_t steps = 0; /* the times of those retired, less the times of those taken */

    /* All lanes call. Returns whether this one, which may be `idle`, has been given a mutation. */
    template <int WIDTH> __device__ __forceinline__ bool deal(const span &plan, bool idle, mutation *taken)
    {
        if (left == 0) {
            next = __shfl_sync(ALL_LANES,
                               threadIdx.x % WARP_LANES == 0 ? count_up(&plan.tally->dealt, hand) : 0, 0);
            left = (int)greater(lesser(hand, (int64_t)(plan.items - next)), 0);
            exhausted = left == 0;
        }
        const unsigned idle_lanes = __ballot_sync(ALL_LANES, idle);
        const int rank = rank_among(idle_lanes);
        const bool given = idle && rank < left;
        if (given) {
            take_item(&plan, WIDTH, next + rank, &cohort_hint, taken);
            steps -= taken->time;
        }
        if (WIDTH > 1) {
            cohort_hint = __shfl_sync(ALL_LANES, cohort_hint, __ffs((int)idle_lanes) - 1);
        }
        const int count = min(count_lanes(idle_lanes), left);
        next += count;
        left -= count;
        return given;
    }

    template <int WIDTH>
    __device__ __forceinline__ void retire(const span &plan, fate state, const mutation &one)
    {
        steps += one.time;
        if (state == SEGREGATING) {
            store_survivor(&plan, WIDTH, count_up(&plan.tally->survivors, 1), &one);
        } else if (state == FIXED) {
            count_up(&plan.tally->fixed, 1);
            if (lists_as_fixed(&plan, &one)) {
                plan.fixed_ids[count_up(&plan.tally->fixed_listed, 1)] = id_of(&one);
            }
        }
    }
};

/* With as many warps as the device holds, each getting some dozens of hands. */
template <typename... More>
static void launch_span(device_stream *stream, const span *plan, void (*kernel)(span, int, More...),
                        More... more)
{
    const int64_t items = (int64_t)plan->items;
    const int64_t blocks =
        lesser(resident_blocks(stream, kernel, SPAN_THREADS), divide_up(items, SPAN_THREADS));
    if (blocks > 0) {
        const int hand = WARP_LANES * (int)lesser(divide_up(items, blocks * SPAN_THREADS * 64), 16);
        kernel<<<(unsigned)blocks, SPAN_THREADS, 0, stream->cuda>>>(*plan, hand, more...);
        check_launch(stream);
    }
}
