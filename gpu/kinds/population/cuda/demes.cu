/*
 * A span with several demes: a lane keeps a mutation in its registers until that is lost, fixed or at the
 * span's end, and then takes the next. A mutation is usually rare in one deme while common in another, so
 * there is nothing to gain from sorting them as one_deme.cu does.
 */
#include "gpu/kinds/population/cuda/warp.cuh"

namespace
{

/* Dealing costs the whole warp as much as a draw, so it waits until this many lanes are idle. */
constexpr int IDLE_BEFORE_DEALING = 4;

template <int WIDTH>
__global__ __launch_bounds__(SPAN_THREADS) void follow_in_demes(const __grid_constant__ span plan, int hand)
{
    __shared__ normal_piece normals[NORMAL_PIECES];
    load_normals(normals, plan);

    dealer supply{hand};
    mutation one;
    bool busy = false;
    for (;;) {
        const int idle = count_lanes(__ballot_sync(ALL_LANES, !busy));
        if (idle == WARP_LANES && supply.exhausted) {
            break;
        }
        fate state = SEGREGATING;
        if (idle >= IDLE_BEFORE_DEALING && !supply.exhausted && supply.deal<WIDTH>(plan, !busy, &one)) {
            busy = true;
            state = fate_of(&plan, WIDTH, sizes_at(&plan, one.time), &one);
        }
        if (busy && state == SEGREGATING) {
            state = advance(&plan, WIDTH, normals, &one);
        }
        if (busy && (state != SEGREGATING || one.time == plan.end)) {
            supply.retire<WIDTH>(plan, state, one);
            busy = false;
        }
    }
    warp_add(&plan.tally->steps, supply.steps);
}

} // namespace

void population_run_demes(device_stream *stream, const span *plan)
{
    switch (plan->width) {
    case 2:
        launch_span(stream, plan, follow_in_demes<2>);
        break;
    case 3:
        launch_span(stream, plan, follow_in_demes<3>);
        break;
    case 4:
        launch_span(stream, plan, follow_in_demes<4>);
        break;
    default:
        launch_span(stream, plan, follow_in_demes<MAX_LIVING>);
    }
}
