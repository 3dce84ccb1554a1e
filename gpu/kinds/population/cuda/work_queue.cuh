/*
 * What the kernels that run a span share: persistent warps that fetch mutations from a queue and retire them.
 */
#pragma once

#include "gpu/device/launch.cuh"
#include "gpu/device/launch_trace.h"
#include "gpu/kinds/population/backend.h"

constexpr int SPAN_THREADS = 128;
constexpr int SPAN_WARPS = SPAN_THREADS / WARP_LANES;
constexpr int BLOCK_WORDS = 4; /* in a random block */

void population_run_one_deme(device_stream *stream, const span *plan);
void population_run_demes(device_stream *stream, const span *plan);
void population_sort_by_birth(device_stream *stream, const sort_plan *plan);

static __device__ __forceinline__ uint64_t fetch_add(uint64_t *counter, uint64_t amount)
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

/* An index that is not a constant would put the block in local memory. */
static __device__ __forceinline__ uint32_t word_of(const philox_block &block, uint32_t word_index)
{
    const uint32_t even = word_index < 2 ? block.word[0] : block.word[2];
    const uint32_t odd = word_index < 2 ? block.word[1] : block.word[3];
    return word_index % 2 == 0 ? even : odd;
}

static __device__ __forceinline__ void load_normals(normal_piece *shared, const span &plan)
{
    for (unsigned i = threadIdx.x; i < NORMAL_PIECES; i += SPAN_THREADS) {
        shared[i] = plan.normals[i];
    }
    __syncthreads();
}

/*
 * Lifetimes differ a thousandfold, so warps balance their load by taking chunks of items from one atomic
 * counter. The oldest mutations come first, which leaves only short-lived ones for the tail of the launch.
 */
struct work_queue {
    int chunk_size;
    int left = 0;
    uint64_t next = 0;
    bool exhausted = false;
    int cohort_hint = 0;
    uint64_t steps = 0; /* generations simulated: the times at retiring, less those at fetching */

    /* All lanes call. Returns whether this one has been given a mutation. */
    template <int WIDTH> __device__ __forceinline__ bool fetch(const span &plan, mutation *taken)
    {
        if (left == 0) {
            next = __shfl_sync(ALL_LANES,
                               lane_index() == 0 ? fetch_add(&plan.counters->next_item, chunk_size) : 0, 0);
            left = (int)greater(lesser(chunk_size, (int64_t)(plan.items - next)), 0);
            exhausted = left == 0;
        }
        const bool given = lane_index() < left;
        if (given) {
            load_item(&plan, WIDTH, next + lane_index(), &cohort_hint, taken);
            steps -= taken->time;
        }
        next += WARP_LANES;
        left = max(left - WARP_LANES, 0);
        return given;
    }

    template <int WIDTH>
    __device__ __forceinline__ void retire(const span &plan, fate state, const mutation &one)
    {
        steps += one.time;
        if (state == SEGREGATING) {
            store_survivor(&plan, WIDTH, fetch_add(&plan.counters->survivors, 1), &one);
        } else if (state == FIXED) {
            fetch_add(&plan.counters->fixed, 1);
            if (lists_as_fixed(&plan, &one)) {
                plan.fixed_ids[fetch_add(&plan.counters->fixed_listed, 1)] = id_of(&one);
            }
        }
    }
};

/*
 * Launches about a lane for each mutation that is alive at one time, with a chunk size that gives each warp
 * some dozens of chunks. With more, every warp would be left with a few long-lived mutations and mostly idle
 * lanes.
 */
template <typename... More>
static void launch_span(device_stream *stream, const span *plan, void (*kernel)(span, int, More...),
                        More... more)
{
    const int64_t items = (int64_t)plan->items;
    const int64_t alive = (int64_t)plan->carried + (int64_t)plan->newborn_survivors;
    const int64_t lanes = lesser(items, greater(alive, (int64_t)stream->processors * SPAN_THREADS));
    const int64_t blocks =
        lesser(resident_blocks(stream, kernel, SPAN_THREADS), divide_up(lanes, SPAN_THREADS));
    if (blocks > 0) {
        const int chunk_size = WARP_LANES * (int)lesser(divide_up(items, blocks * SPAN_THREADS * 64), 16);
        kernel<<<(unsigned)blocks, SPAN_THREADS, 0, stream->cuda>>>(*plan, chunk_size, more...);
        check_launch(stream);
    }
}
