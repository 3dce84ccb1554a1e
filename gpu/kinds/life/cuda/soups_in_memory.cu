/*
 * Soups of any rule: a block runs each by ops/soup_step.h. A leg works in shared memory where that holds the
 * soup, and else where the slot lies, which is then in L2.
 */
#include "gpu/device/launch.cuh"
#include "gpu/device/launch_trace.h"
#include "gpu/kinds/life/cuda/steppers.cuh"
#include "gpu/kinds/life/ops/slot.h"
#include "gpu/kinds/life/ops/soup_step.h"

namespace
{

constexpr int MAX_TEAM = 512;
constexpr int THREAD_WORDS = 4;
constexpr size_t STATIC_SHARED_BYTES = 1 << 10; /* at most */

__device__ __forceinline__ life_leg_end run_leg_on_chip(const life_batch &batch, const life_leg &leg)
{
    extern __shared__ uint64_t on_chip[];
    const int words = (int)life_grid_words(&batch.shape);
    const int all_words = life_leg_has_copy(&leg) ? 2 * words : words; /* the copy follows the cells */
    life_leg moved = leg;
    moved.cells = on_chip;
    moved.copy = on_chip + words;
    team_copy(on_chip, leg.cells, all_words);
    const life_leg_end end = life_run_leg_in_memory(life_soup_layout_of(&batch, on_chip + all_words), &moved);
    team_copy(leg.cells, on_chip, all_words);
    return end;
}

template <bool ON_CHIP>
__global__ __launch_bounds__(MAX_TEAM) void run_slots(const __grid_constant__ life_batch batch)
{
    uint64_t *const scratch = batch.scratch + blockIdx.x * life_soup_scratch_words(&batch.shape);
    run_slot(batch, [&](const life_leg &leg) {
        return ON_CHIP ? run_leg_on_chip(batch, leg)
                       : life_run_leg_in_memory(life_soup_layout_of(&batch, scratch), &leg);
    });
}

struct team_launch {
    void (*kernel)(life_batch);
    int threads;
    size_t shared_bytes;
};

team_launch launch_for(device_stream *stream, const life_batch *batch)
{
    const life_grid &shape = batch->shape;
    const int64_t warps =
        divide_up(divide_up(shape.width, LIFE_WORD_CELLS) * shape.height, THREAD_WORDS * WARP_LANES);
    const int threads = (int)lesser(warps * WARP_LANES, MAX_TEAM);
    const int grids = batch->stopping == LIFE_TO_REPEAT ? 2 : 1;
    const size_t bytes =
        (grids * life_grid_words(&shape) + life_soup_scratch_words(&shape)) * sizeof(uint64_t);
    const size_t max_bytes = shared_bytes_allowed() - STATIC_SHARED_BYTES;
    if (bytes > max_bytes) {
        return {run_slots<false>, threads, 0};
    }
    allow_shared_bytes(stream, run_slots<true>,
                       max_bytes); /* the same for every job, since they share the kernel */
    return {run_slots<true>, threads, bytes};
}

} // namespace

life_batch_needs life_needs_in_memory(device_stream *stream, const life_batch *batch)
{
    const team_launch launch = launch_for(stream, batch);
    return {resident_blocks(stream, launch.kernel, launch.threads, launch.shared_bytes),
            launch.shared_bytes > 0 ? 0 : life_soup_scratch_words(&batch->shape)};
}

void life_run_in_memory(device_stream *stream, const life_batch *batch)
{
    const team_launch launch = launch_for(stream, batch);
    trace_launch(launch.shared_bytes > 0 ? "life/soups/shared" : "life/soups/global");
    launch.kernel<<<batch->slot_count, launch.threads, launch.shared_bytes, stream->cuda>>>(*batch);
    check_launch(stream);
}
