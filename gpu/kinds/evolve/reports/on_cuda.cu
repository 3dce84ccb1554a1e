/*
 * Sums, probes and pictures on a GPU. A block sums one chunk of one array, and its threads are the lanes of
 * report_ops.h, so neighbouring threads read neighbouring values and the order is that of the CPU. The
 * last block of an array to finish adds up its chunks.
 */
#include "gpu/device/launch.cuh"
#include "gpu/kinds/evolve/reports/report_ops.h"

namespace
{

/* All of the block's threads call it, and the first writes the result. */
__device__ void fold_lanes(value_summary own, value_summary *result)
{
    __shared__ value_summary lanes[SUM_LANES];
    const int lane = (int)threadIdx.x;
    for (int half = SUM_LANES / 2; half > 0; half /= 2) {
        if (lane >= half && lane < 2 * half) {
            lanes[lane] = own;
        }
        __syncthreads();
        if (lane < half) {
            own = summary_of_both(own, lanes[lane + half]);
        }
    }
    if (lane == 0) {
        *result = own;
    }
}

/* For all of the block's threads, once the first has written its chunk's summary. */
__device__ bool is_last_block(int *chunks_done)
{
    bool is_last = false;
    if (threadIdx.x == 0) {
        __threadfence();
        is_last = count_atomically(chunks_done) == (int)gridDim.x - 1;
        __threadfence();
    }
    return __syncthreads_or(is_last) != 0;
}

__global__ void __launch_bounds__(SUM_LANES) summarise_arrays(const __grid_constant__ summary_task task)
{
    const summed_array array = task.arrays[blockIdx.y];
    const int pitch = (int)task.shape.pitch;
    const int stride = SUM_LANES % pitch;
    const int64_t first = (int64_t)blockIdx.x * chunk_values(task.shape) + threadIdx.x;
    const int64_t end =
        lesser((int64_t)(blockIdx.x + 1) * chunk_values(task.shape), shape_values(task.shape));
    int column = (int)(first % pitch);
    value_summary own = summary_of_nothing();
#pragma unroll 8
    for (int64_t index = first; index < end; index += SUM_LANES) {
        const double value = real_at(array.values, index);
        if (column < task.shape.cells[0]) {
            own = summary_of_both(own, summary_of_value(&array, value));
        }
        column = next_column(column, stride, pitch);
    }
    if (gridDim.x == 1) {
        fold_lanes(own, &task.of_arrays[blockIdx.y]);
        return;
    }
    value_summary *const of_chunks = task.of_chunks + (int64_t)blockIdx.y * gridDim.x;
    fold_lanes(own, &of_chunks[blockIdx.x]);
    if (is_last_block(&task.chunks_done[blockIdx.y])) {
        fold_lanes(sum_lane_of_chunks(of_chunks, gridDim.x, (int)threadIdx.x), &task.of_arrays[blockIdx.y]);
        task.chunks_done[blockIdx.y] = 0;
    }
}

__global__ void probe_points(const __grid_constant__ probe_task task)
{
    for (int64_t index = thread_index(); index < task.point_count; index += thread_count()) {
        probe_point(&task, index);
    }
}

__global__ void draw_pixels(const __grid_constant__ drawing_task task)
{
    for (int64_t index = thread_index(); index < task.pixel_count; index += thread_count()) {
        draw_pixel(&task, task.first_pixel + index);
    }
}

void summarise(device_stream *stream, const summary_task *task)
{
    const dim3 blocks((unsigned)summed_chunks(task->shape), (unsigned)task->array_count);
    summarise_arrays<<<blocks, SUM_LANES, 0, stream->cuda>>>(*task);
    check_launch(stream);
}

void probe(device_stream *stream, const probe_task *task)
{
    launch_striding(stream, task->point_count, probe_points, *task);
}

void draw(device_stream *stream, const drawing_task *task)
{
    launch_striding(stream, task->pixel_count, draw_pixels, *task);
}

} // namespace

const evolve_reporter IN_PRECISION(EVOLVE_REPORTS_ON_CUDA) = {summarise, probe, draw};
