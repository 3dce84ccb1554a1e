/*
 * A span with several demes. A persistent lane keeps one mutation in its registers until that is lost, fixed
 * or at the span's end, and then fetches the next. A mutation is usually rare in one deme while common in
 * another, so there is nothing to gain from sorting them as one_deme.cu does.
 *
 * Invariant: a draw depends only on the mutation and the generation, never on the lane that makes it.
 */
#include "gpu/kinds/population/cuda/work_queue.cuh"

namespace
{

/* A fetch costs the whole warp as much as a draw, so it waits until this many lanes are idle. */
constexpr int MIN_IDLE_LANES = 4;

template <int WIDTH>
__global__ __launch_bounds__(SPAN_THREADS) void simulate_demes(const __grid_constant__ span plan,
                                                               int chunk_size)
{
    __shared__ normal_piece normals[NORMAL_PIECES];
    load_normals(normals, plan);

    work_queue work{chunk_size};
    mutation one;
    bool busy = false;
    for (;;) {
        const int idle = count_lanes(__ballot_sync(ALL_LANES, !busy));
        if (idle == WARP_LANES && work.exhausted) {
            break;
        }
        fate state = SEGREGATING;
        if (idle >= MIN_IDLE_LANES && !work.exhausted && work.fetch<WIDTH>(plan, !busy, &one)) {
            busy = true;
            state = fate_of(&plan, WIDTH, sizes_at(&plan, one.time), &one);
        }
        if (busy && state == SEGREGATING) {
            state = advance(&plan, WIDTH, normals, &one);
        }
        if (busy && (state != SEGREGATING || one.time == plan.end)) {
            work.retire<WIDTH>(plan, state, one);
            busy = false;
        }
    }
    warp_add(&plan.counters->steps, work.steps);
}

} // namespace

void population_run_demes(device_stream *stream, const span *plan)
{
    trace_launch(plan->width <= MAX_UNROLLED ? "population/demes/unrolled" : "population/demes/looped");
    switch (plan->width) {
    case 2:
        launch_span(stream, plan, simulate_demes<2>);
        break;
    case 3:
        launch_span(stream, plan, simulate_demes<3>);
        break;
    case 4:
        launch_span(stream, plan, simulate_demes<4>);
        break;
    default:
        launch_span(stream, plan, simulate_demes<MAX_LIVING>);
    }
}
