/*
 * Graph tasks on a GPU, a thread to an item. Which thread takes which item depends only on their count, never
 * on the card, and so does every sum.
 */
#include "gpu/device/launch.cuh"
#include "gpu/kinds/relax/amg/graph_ops.h"

#include <cub/device/device_scan.cuh>

namespace
{

/* On a multiprocessor. With more, a thread has too few registers to read a batch of links at once. */
constexpr int REDUCING_BLOCKS = 4;

template <graph_operation OPERATION>
__global__ __launch_bounds__(BLOCK_THREADS) void run_items(const __grid_constant__ graph_task task)
{
    if (thread_index() < task.count) {
        graph_reduction unread = {};
        perform_on_graph(OPERATION, &task, (int)thread_index(), &unread);
    }
}

__device__ graph_reduction warp_total(graph_reduction own)
{
    for (int distance = WARP_LANES / 2; distance > 0; distance /= 2) {
        graph_reduction other;
        UNROLL
        for (int k = 0; k < 3; k++) {
            other.sums[k] = __shfl_down_sync(ALL_LANES, own.sums[k], distance);
        }
        other.extreme = __shfl_down_sync(ALL_LANES, own.extreme, distance);
        graph_reduction_add(&own, other);
    }
    return own;
}

/* Only thread 0 gets it. */
__device__ graph_reduction block_total(graph_reduction own)
{
    constexpr int WARPS = BLOCK_THREADS / WARP_LANES;
    __shared__ graph_reduction of_warps[WARPS];
    own = warp_total(own);
    if (lane_index() == 0) {
        of_warps[threadIdx.x / WARP_LANES] = own;
    }
    __syncthreads();
    if (threadIdx.x == 0) {
        for (int warp = 1; warp < WARPS; warp++) {
            graph_reduction_add(&own, of_warps[warp]);
        }
    }
    return own;
}

/* Stores the block's part, and tells all its threads whether every other block has done so. */
__device__ bool is_last_to_store(graph_reduction part, reduction_scratch *scratch)
{
    bool is_last = false;
    if (threadIdx.x == 0) {
        scratch->parts[blockIdx.x] = part;
        __threadfence();
        is_last = atomicInc(&scratch->finished, gridDim.x - 1) == gridDim.x - 1;
        __threadfence();
    }
    return __syncthreads_or(is_last) != 0;
}

/* The last block to finish adds up the parts, which saves a launch. */
template <graph_operation OPERATION>
__global__ __launch_bounds__(BLOCK_THREADS,
                             REDUCING_BLOCKS) void reduce_items(const __grid_constant__ graph_task task)
{
    graph_reduction own = {};
    for (int64_t item = thread_index(); item < task.count; item += thread_count()) {
        perform_on_graph(OPERATION, &task, (int)item, &own);
    }
    own = block_total(own);
    if (gridDim.x > 1) {
        if (!is_last_to_store(own, task.scratch)) {
            return;
        }
        own = {};
        for (unsigned part = threadIdx.x; part < gridDim.x; part += BLOCK_THREADS) {
            graph_reduction_add(&own, task.scratch->parts[part]);
        }
        own = block_total(own);
    }
    if (threadIdx.x == 0) {
        *task.reduction = own;
    }
}

template <graph_operation OPERATION> void launch_plain(device_stream *stream, const graph_task *task)
{
    run_items<OPERATION><<<divide_up(task->count, BLOCK_THREADS), BLOCK_THREADS, 0, stream->cuda>>>(*task);
}

template <graph_operation OPERATION> void launch_reducing(device_stream *stream, const graph_task *task)
{
    if (task->reduction == nullptr) {
        launch_plain<OPERATION>(stream, task);
        return;
    }
    const int64_t blocks = lesser(divide_up(task->count, BLOCK_THREADS), MAX_GRAPH_REDUCTION_PARTS);
    reduce_items<OPERATION><<<greater(blocks, 1), BLOCK_THREADS, 0, stream->cuda>>>(*task);
}

void run(device_stream *stream, graph_operation wanted, const graph_task *task)
{
    switch (wanted) {
#define X(operation, name)                     \
    case operation:                            \
        launch_plain<operation>(stream, task); \
        break;
        PLAIN_GRAPH_OPERATIONS(X)
#undef X
#define X(operation, name)                        \
    case operation:                               \
        launch_reducing<operation>(stream, task); \
        break;
        REDUCING_GRAPH_OPERATIONS(X)
#undef X
    }
    check_launch(stream);
}

void scan(device_stream *stream, int *numbers, int64_t count)
{
    size_t bytes = 0;
    cuda_check(stream, cub::DeviceScan::ExclusiveSum(nullptr, bytes, numbers, numbers, count, stream->cuda));
    void *const scratch = device_allocate(stream, bytes);
    if (scratch != nullptr) {
        cuda_check(stream,
                   cub::DeviceScan::ExclusiveSum(scratch, bytes, numbers, numbers, count, stream->cuda));
    }
    device_release(stream, scratch);
}

} // namespace

const graph_backend GRAPH_ON_CUDA = {run, scan};
