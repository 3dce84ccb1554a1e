/* The GPU back end of `population`: its choice of kernel for a span, and a thread a mutation at both ends. */
#include "gpu/kinds/population/cuda/warp.cuh"

namespace
{

__global__ void sow_mutations(const sowing plan, int64_t first, int64_t end)
{
    for (int64_t index = first + thread_index(); index < end; index += thread_count()) {
        sow_mutation(&plan, (uint32_t)index);
    }
}

/* Most mutations fall in a few cells, so the lanes that share one add to it together. */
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

void sow(device_stream *stream, const sowing *plan, int64_t first, int64_t end)
{
    launch_striding(stream, end - first, sow_mutations, *plan, first, end);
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

const population_backend POPULATION_ON_CUDA = {1 << 20, sow, run_span, sample};
