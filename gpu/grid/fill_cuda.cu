/*
 * Fills an array on a GPU, a thread to an item. The interpreter's stacks are in shared memory: for local
 * arrays the driver would reserve room in every resident thread.
 */
#include "gpu/device/launch.cuh"
#include "gpu/grid/fill_ops.h"

namespace
{

constexpr int MAX_BLOCKS = 8192;
static_assert((FORMULA_MAX_STACK + 1) * sizeof(group_values) <= USUAL_SHARED_BYTES);

template <fill_source SOURCE>
__global__ void fill_items(const __grid_constant__ grid_fill fill, int stack_pitch)
{
    extern __shared__ double stacks[];
    for (int64_t item = fill.first + thread_index(); item < fill.first + fill.count; item += thread_count()) {
        const uint64_t bad = fill_item(SOURCE, &fill, item, stacks + threadIdx.x * stack_pitch);
        if (bad != NO_BAD_PLACE && fill.first_bad != nullptr) {
            atomicMin(reinterpret_cast<unsigned long long *>(fill.first_bad), bad);
            return;
        }
    }
}

} // namespace

void grid_fill_on_cuda(device_stream *stream, const grid_fill *fill)
{
    constexpr decltype(&fill_items<FILL_FORMULA>) KERNELS[] = {
        fill_items<FILL_FORMULA>, fill_items<FILL_VALUES>, fill_items<FILL_SURFACE>};
    /* Odd, so that threads use different banks. */
    const int stack_pitch = fill->stack_size * fill_item_cells(fill->source) | 1;
    const size_t stack_bytes = stack_pitch * sizeof(double);
    const unsigned threads = lesser(BLOCK_THREADS, (int64_t)(USUAL_SHARED_BYTES / stack_bytes));
    const unsigned blocks = lesser(divide_up(fill->count, threads), MAX_BLOCKS);
    KERNELS[fill->source]<<<blocks, threads, threads * stack_bytes, stream->cuda>>>(*fill, stack_pitch);
    check_launch(stream);
}
