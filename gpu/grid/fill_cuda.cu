/*
 * Fills an array on a GPU, a thread to a place. The interpreter's stacks are in shared memory: for local
 * arrays the driver would reserve room in every resident thread.
 */
#include "gpu/device/launch.cuh"
#include "gpu/grid/fill_ops.h"

namespace
{

constexpr int MAX_BLOCKS = 8192;

template <fill_source SOURCE>
__global__ void fill_places(const __grid_constant__ grid_fill fill, int stack_pitch)
{
    extern __shared__ double stacks[];
    for (int64_t place = fill.first + thread_index(); place < fill.first + fill.count;
         place += thread_count()) {
        if (!fill_place(SOURCE, &fill, place, stacks + threadIdx.x * stack_pitch)) {
            atomicMin(reinterpret_cast<unsigned long long *>(fill.first_bad), place);
            return;
        }
    }
}

} // namespace

void grid_fill_on_cuda(device_stream *stream, const grid_fill *fill)
{
    constexpr decltype(&fill_places<FILL_FORMULA>) KERNELS[] = {
        fill_places<FILL_FORMULA>, fill_places<FILL_VALUES>, fill_places<FILL_SURFACE>};
    const int stack_pitch = fill->stack_size | 1; /* odd, so that threads use different banks */
    const size_t stack_bytes = stack_pitch * sizeof(double);
    const unsigned threads = lesser(BLOCK_THREADS, (int64_t)(USUAL_SHARED_BYTES / stack_bytes));
    const unsigned blocks = lesser(divide_up(fill->count, threads), MAX_BLOCKS);
    KERNELS[fill->source]<<<blocks, threads, threads * stack_bytes, stream->cuda>>>(*fill, stack_pitch);
    check_launch(stream);
}
