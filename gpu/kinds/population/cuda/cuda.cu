/*
 * The GPU back end of `population`: its choice of kernel for a span, and the kernels that start and sample
 * it.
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

void initialise(device_stream *stream, const start_plan *plan, int64_t first, int64_t end)
{
    launch_striding(stream, end - first, initialise_mutations, *plan, first, end);
}

void run_span(device_stream *stream, const span *plan)
{
    if (plan->width == 1) {
        population_run_one_deme(stream, plan);
    } else {
        population_run_demes(stream, plan);
    }
}

void sample(device_stream *stream, const sampling *plan, int64_t first, int64_t end)
{
    launch_striding(stream, end - first, sample_mutations, *plan, first, end);
}

} // namespace

const population_backend POPULATION_ON_CUDA = {1 << 20, initialise, run_span, sample};
