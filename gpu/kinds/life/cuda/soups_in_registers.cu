/* Launches the warps of nvrtc/soups.cuh. */
#include "gpu/device/launch.cuh"
#include "gpu/device/launch_trace.h"
#include "gpu/kinds/life/cuda/steppers.cuh"
#include "gpu/kinds/life/nvrtc/soups.cuh"

namespace
{

template <typename Gates, int SIDE, bool WHOLE>
__global__ __launch_bounds__(WARP_LANES) void run_slots(const __grid_constant__ life_batch batch)
{
    run_slot_in_registers<Gates, SIDE, WHOLE>(batch);
}

/* A table's gates outweigh the masks, so they have no kernel for a whole torus. */
template <int SIDE> auto kernel_for(const life_batch *batch)
{
    if constexpr (SIDE < LIFE_MAX_SQUARE_SIDE) {
        if (life_square_side(batch) > SIDE) {
            return kernel_for<2 * SIDE>(batch);
        }
    }
    if (!batch->rule.table.is_conway) {
        return run_slots<table_gates, SIDE, false>;
    }
    return life_square_is_whole(batch) ? run_slots<conway_gates, SIDE, true>
                                       : run_slots<conway_gates, SIDE, false>;
}

bool find_compiled(device_stream *stream, kernel_module *module, module_kernel *found)
{
    return module != nullptr &&
           module_find_kernel(stream, module, LIFE_COMPILED_KERNEL, WARP_LANES, 0, found);
}

} // namespace

life_batch_needs life_needs_in_registers(device_stream *stream, const life_batch *batch,
                                         kernel_module *module)
{
    module_kernel compiled;
    return {find_compiled(stream, module, &compiled)
                ? compiled.resident_blocks
                : resident_blocks(stream, kernel_for<1>(batch), WARP_LANES),
            0};
}

void life_run_in_registers(device_stream *stream, const life_batch *batch, kernel_module *module)
{
    module_kernel compiled;
    if (find_compiled(stream, module, &compiled)) {
        trace_launch("life/soups/compiled");
        module_launch(stream, &compiled, {batch->slot_count, 1, 1}, batch);
        return;
    }
    trace_launch("life/soups/registers");
    kernel_for<1>(batch)<<<batch->slot_count, WARP_LANES, 0, stream->cuda>>>(*batch);
    check_launch(stream);
}
