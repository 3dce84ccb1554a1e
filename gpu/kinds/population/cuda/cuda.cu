/*
 * The GPU back end of `population`: its choice of kernel for a span, and the kernels that start and sample
 * it and sum its load, each with a thread for an item of ops/.
 */
#include "gpu/kinds/population/cuda/work_queue.cuh"

namespace
{

__global__ void initialise_mutations(const start_plan plan, int64_t first, int64_t end)
{
    for (int64_t index = first + thread_index(); index < end; index += thread_count()) {
        initialise_mutation(&plan, (uint32_t)index);
    }
}

__global__ void join_mutations(const __grid_constant__ join_plan plan, int64_t first, int64_t end)
{
    for (int64_t place = first + thread_index(); place < end; place += thread_count()) {
        join_mutation(&plan, place);
    }
}

__global__ void sum_loads(const __grid_constant__ load_plan plan, int64_t first, int64_t end)
{
    load_sum sum = {};
    for (int64_t place = first + thread_index(); place < end; place += thread_count()) {
        add_load(&plan, place, &sum);
    }
    warp_add(&plan.sum->whole, sum.whole);
    warp_add(&plan.sum->fraction, sum.fraction);
}

__global__ void sum_rows(const __grid_constant__ expectation plan, int64_t first, int64_t end)
{
    for (int64_t place = first + thread_index(); place < end; place += thread_count()) {
        const int64_t row = row_of_mutation(&plan, place);
        if (row >= 0) {
            add_mutation_to_row(&plan, place, row);
        }
    }
}

/* Each thread works out its row's law for itself, so it takes several cells where a row has enough. */
PORTABLE int threads_per_row(const expectation *plan)
{
    return (int)lesser(plan->row_cells, WARP_LANES * divide_up(plan->row_cells, 8 * WARP_LANES));
}

__global__ void spread_rows(const __grid_constant__ expectation plan, int64_t first, int64_t end)
{
    const int threads = threads_per_row(&plan);
    for (int64_t item = first * threads + thread_index(); item < end * threads; item += thread_count()) {
        add_row_to_spectrum(&plan, item / threads, (int)(item % threads), (int)plan.row_cells, threads);
    }
}

/* Most mutations fall in a few cells, so the atomics are aggregated over the warp. */
__global__ void sample_mutations(const __grid_constant__ sampling plan, int64_t first, int64_t end)
{
    for (int64_t place = first + thread_index(); place < end; place += thread_count()) {
        const int32_t cell = sample_mutation(&plan, place);
        const unsigned alike = __match_any_sync(__activemask(), cell);
        if (cell != 0 && rank_among(alike) == 0) {
            atomicAdd(&plan.spectrum[cell], (uint32_t)count_lanes(alike));
        }
    }
}

template <typename Plan, void (*KERNEL)(Plan, int64_t, int64_t)>
void launch_for_mutations(device_stream *stream, const Plan *plan, int64_t first, int64_t end)
{
    launch_striding(stream, end - first, KERNEL, *plan, first, end);
}

void add_to_spectrum(device_stream *stream, const expectation *plan, int64_t first, int64_t end)
{
    launch_striding(stream, (end - first) * threads_per_row(plan), spread_rows, *plan, first, end);
}

void run_span(device_stream *stream, const span *plan)
{
    if (plan->width == 1) {
        population_run_one_deme(stream, plan);
    } else {
        population_run_demes(stream, plan);
    }
}

} // namespace

const population_backend POPULATION_ON_CUDA = {
    1 << 20, /* births_per_slice */
    1 << 25, /* terms_per_chunk */
    run_span,
    population_sort_by_birth,
    launch_for_mutations<start_plan, initialise_mutations>,
    launch_for_mutations<join_plan, join_mutations>,
    launch_for_mutations<load_plan, sum_loads>,
    launch_for_mutations<sampling, sample_mutations>,
    launch_for_mutations<expectation, sum_rows>,
    add_to_spectrum,
};
