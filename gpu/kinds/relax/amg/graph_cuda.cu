/*
 * Graph tasks on a GPU, a thread to an item. Which thread takes which item depends only on their count, never
 * on the card, and so does every sum.
 */
#include "gpu/device/launch.cuh"
#include "gpu/kinds/relax/amg/graph_ops.h"

#include <cub/device/device_scan.cuh>

namespace
{

/* Up to this many items, one block is quicker than the second launch that adding up several would need. */
constexpr int LONE_BLOCK_THREADS = 1024;
constexpr int LONE_BLOCK_ITEMS = 2 * LONE_BLOCK_THREADS;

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

__device__ void store_block_total(graph_reduction own, graph_reduction *total)
{
    __shared__ graph_reduction of_warps[WARP_LANES];
    own = warp_total(own);
    if (threadIdx.x % WARP_LANES == 0) {
        of_warps[threadIdx.x / WARP_LANES] = own;
    }
    __syncthreads();
    if (threadIdx.x < WARP_LANES) {
        own = warp_total(threadIdx.x < blockDim.x / WARP_LANES ? of_warps[threadIdx.x] : graph_reduction{});
        if (threadIdx.x == 0) {
            *total = own;
        }
    }
}

template <graph_operation OPERATION>
__global__ __launch_bounds__(LONE_BLOCK_THREADS) void reduce_items(const __grid_constant__ graph_task task,
                                                                   graph_reduction *parts)
{
    graph_reduction reduction = {};
    for (int64_t item = thread_index(); item < task.count; item += thread_count()) {
        perform_on_graph(OPERATION, &task, (int)item, &reduction);
    }
    store_block_total(reduction, &parts[blockIdx.x]);
}

__global__ __launch_bounds__(MAX_GRAPH_REDUCTION_PARTS) void add_parts(const graph_reduction *parts,
                                                                       unsigned count, graph_reduction *total)
{
    store_block_total(threadIdx.x < count ? parts[threadIdx.x] : graph_reduction{}, total);
}

template <graph_operation OPERATION> void launch_plain(device_stream *stream, const graph_task *task)
{
    run_items<OPERATION><<<divide_up(task->count, BLOCK_THREADS), BLOCK_THREADS, 0, stream->cuda>>>(*task);
}

template <graph_operation OPERATION> void launch_reducing(device_stream *stream, const graph_task *task)
{
    if (task->reduction == nullptr) {
        launch_plain<OPERATION>(stream, task);
    } else if (task->count <= LONE_BLOCK_ITEMS) {
        reduce_items<OPERATION><<<1, LONE_BLOCK_THREADS, 0, stream->cuda>>>(*task, task->reduction);
    } else {
        const unsigned blocks = lesser(divide_up(task->count, BLOCK_THREADS), MAX_GRAPH_REDUCTION_PARTS);
        reduce_items<OPERATION><<<blocks, BLOCK_THREADS, 0, stream->cuda>>>(*task, task->reduction_parts);
        add_parts<<<1, MAX_GRAPH_REDUCTION_PARTS, 0, stream->cuda>>>(task->reduction_parts, blocks,
                                                                     task->reduction);
    }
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
