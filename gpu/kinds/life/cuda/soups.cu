/* Launches a batch of soups as soup_plan.h says, on a built-in kernel or on the one compiled for its rule. */
#include "gpu/device/launch.cuh"
#include "gpu/device/launch_trace.h"
#include "gpu/kinds/life/cuda/steppers.cuh"
#include "gpu/kinds/life/nvrtc/soups_in_bands.cuh"
#include "gpu/kinds/life/nvrtc/soups_stacked.cuh"
#include "gpu/kinds/life/nvrtc/soups_whole.cuh"
#include "gpu/kinds/life/soup_plan.h"

namespace
{

constexpr size_t STATIC_SHARED_BYTES = 1 << 10; /* of a banded kernel, at most */

using soup_kernel = void (*)(life_soup_launch);

template <int SIDE>
__global__ __launch_bounds__(WARP_LANES) void run_whole(const __grid_constant__ life_soup_launch job)
{
    run_whole_soups<conway_rule, SIDE>(job.batch);
}

template <typename Rule, int WORDS>
__global__ __launch_bounds__(WARP_LANES) void run_stacked(const __grid_constant__ life_soup_launch job)
{
    run_stacked_soups<Rule, WORDS>(job.batch);
}

template <typename Rule>
__global__
__launch_bounds__(LIFE_MAX_BAND_THREADS) void run_banded(const __grid_constant__ life_soup_launch job)
{
    run_banded_soups<Rule>(job);
}

soup_kernel kernel_for(const life_compiled_rule &rule, const life_soup_plan &plan)
{
    if (plan.kernel == LIFE_WHOLE_SOUPS_KERNEL) {
        const soup_kernel kernels[] = {run_whole<1>, run_whole<2>, run_whole<4>, run_whole<8>};
        return kernels[highest_bit(plan.words)];
    }
    const bool is_conway = life_rule_is_conway(&rule);
    if (plan.kernel == LIFE_STACKED_SOUPS_KERNEL) {
        const soup_kernel conway[] = {run_stacked<conway_rule, 1>, run_stacked<conway_rule, 2>,
                                      run_stacked<conway_rule, 3>, run_stacked<conway_rule, 4>};
        const soup_kernel by_table[] = {run_stacked<life_like_rule, 1>, run_stacked<life_like_rule, 2>};
        return is_conway ? conway[plan.words - 1] : by_table[plan.words - 1];
    }
    if (rule.states > 2) {
        return run_banded<table_rule<LIFE_BY_COUNT, 4>>;
    }
    return is_conway ? run_banded<conway_rule> : run_banded<life_like_rule>;
}

struct launcher {
    life_soup_plan plan;
    life_soup_launch job;
    size_t shared_bytes = 0;
    soup_kernel built_in = nullptr; /* if there is no compiled one */
    module_kernel compiled = {};

    launcher(device_stream *stream, const life_batch *batch, kernel_module *module)
        : plan(life_plan_soups(batch, module != nullptr)), job{*batch, plan.band_rows, 0}
    {
        const bool is_banded = plan.kernel == LIFE_BANDED_SOUPS_KERNEL;
        const size_t max_bytes = shared_bytes_allowed() - STATIC_SHARED_BYTES;
        if (is_banded) {
            const size_t grid_bytes =
                sizeof(uint64_t) * plan.block_threads * plan.band_rows * batch->shape.planes;
            job.grids_on_chip =
                (int)lesser((int64_t)(max_bytes / grid_bytes), batch->stopping == LIFE_TO_REPEAT ? 2 : 1);
            shared_bytes = job.grids_on_chip * grid_bytes;
        }
        if (module != nullptr) {
            module_find_kernel(stream, module, LIFE_COMPILED_KERNEL, plan.block_threads, shared_bytes,
                               &compiled);
            return;
        }
        built_in = kernel_for(batch->rule, plan);
        if (is_banded) {
            allow_shared_bytes(stream, built_in, max_bytes); /* the same for all the jobs that share it */
        }
    }

    const char *name() const
    {
        if (built_in == nullptr) {
            return "life/soups/compiled";
        }
        if (plan.kernel == LIFE_BANDED_SOUPS_KERNEL) {
            return job.grids_on_chip > 0 ? "life/soups/banded" : "life/soups/banded/global";
        }
        return plan.kernel == LIFE_WHOLE_SOUPS_KERNEL ? "life/soups/whole" : "life/soups/stacked";
    }
};

} // namespace

life_batch_needs life_batch_needs_on_gpu(device_stream *stream, const life_batch *batch,
                                         kernel_module *module)
{
    if (life_plan_soups(batch, module != nullptr).kernel == LIFE_NO_KERNEL) {
        return life_needs_in_memory(stream, batch);
    }
    const launcher chosen(stream, batch, module);
    const int blocks =
        chosen.built_in != nullptr
            ? resident_blocks(stream, chosen.built_in, chosen.plan.block_threads, chosen.shared_bytes)
            : chosen.compiled.resident_blocks;
    return {blocks * chosen.plan.slots_in_block, 0};
}

void life_run_batch_on_gpu(device_stream *stream, const life_batch *batch, kernel_module *module)
{
    if (life_plan_soups(batch, module != nullptr).kernel == LIFE_NO_KERNEL) {
        life_run_in_memory(stream, batch);
        return;
    }
    const launcher chosen(stream, batch, module);
    const int64_t blocks = divide_up(batch->slot_count, chosen.plan.slots_in_block);
    trace_launch(chosen.name());
    if (chosen.built_in == nullptr) {
        module_launch(stream, &chosen.compiled, {blocks, 1, 1}, &chosen.job);
        return;
    }
    chosen.built_in<<<blocks, chosen.plan.block_threads, chosen.shared_bytes, stream->cuda>>>(chosen.job);
    check_launch(stream);
}
