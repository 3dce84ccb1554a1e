/*
 * Sums, probes and pictures on a GPU. A block sums one chunk of one array, and its threads are the lanes of
 * report_ops.h, so neighbouring threads read neighbouring values and the order is that of the CPU.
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

__global__ void __launch_bounds__(SUM_LANES) summarise_chunks(const __grid_constant__ summary_task task)
{
    const summed_array array = task.arrays[blockIdx.y];
    const int pitch = (int)task.shape.pitch;
    const int stride = SUM_LANES % pitch;
    const int64_t first = (int64_t)blockIdx.x * SUM_CHUNK_VALUES + threadIdx.x;
    const int64_t end = lesser((int64_t)(blockIdx.x + 1) * SUM_CHUNK_VALUES, shape_values(task.shape));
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
    value_summary *const results = gridDim.x > 1 ? task.of_chunks : task.of_arrays;
    fold_lanes(own, &results[(int64_t)blockIdx.y * gridDim.x + blockIdx.x]);
}

__global__ void __launch_bounds__(SUM_LANES) summarise_arrays(const __grid_constant__ summary_task task)
{
    const int64_t chunks = summed_chunks(task.shape);
    fold_lanes(sum_lane_of_chunks(task.of_chunks + blockIdx.x * chunks, chunks, (int)threadIdx.x),
               &task.of_arrays[blockIdx.x]);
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
    summarise_chunks<<<blocks, SUM_LANES, 0, stream->cuda>>>(*task);
    if (blocks.x > 1) {
        summarise_arrays<<<blocks.y, SUM_LANES, 0, stream->cuda>>>(*task);
    }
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
