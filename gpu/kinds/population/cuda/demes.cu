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

/*
 * A GENERAL kernel also takes dominance in s, and passes over the mutations that have settled in isolated
 * demes. The others spend no instruction on either.
 */
template <int WIDTH, bool GENERAL>
__device__ __forceinline__ void step_generation(const span *plan, const normal_piece *normals,
                                                philox_block block, int first_word, mutation *one)
{
    const deme_size *const sizes = sizes_at(plan, one->time);
    const uint32_t row = one->time - plan->start;
    const int slots = slots_of(plan, WIDTH);
    double parents[MAX_LIVING];
    for (int slot = 0; slot < slots; slot++) {
        parents[slot] = one->copies[slot] * sizes[slot].per_parent;
    }
    UNROLL
    for (int slot = 0; slot < slots; slot++) {
        double x = parents[slot];
        if (plan->mixes) {
            x = 0;
            for (int from = 0; from < slots; from++) {
                x = fma(plan->shares[slot][from], parents[from], x);
            }
        }
        if (slot > 0 && slot % 4 == 0) {
            block = drift_block(plan, WIDTH, one, slot);
        }
        if (x > 0) {
            if (plan->selects) {
                x = after_selection(x, forces_on(plan, row, slot, GENERAL ? one : nullptr), one->selection);
            }
            one->copies[slot] =
                binomial_draw(normals, sizes[slot].chromosomes, x, block.word[first_word + slot % 4]);
        } else {
            one->copies[slot] = 0;
        }
    }
    one->time++;
}

/* Advances a segregating mutation until its current random block is used up. */
template <int WIDTH, bool GENERAL>
__device__ __forceinline__ fate advance(const span *plan, const normal_piece *normals, mutation *one)
{
    const philox_block block = drift_block(plan, WIDTH, one, 0);
    const uint32_t first_time = one->time - (one->time - one->birth) % generations_per_block(WIDTH);
    fate state = SEGREGATING;
    UNROLL
    for (uint32_t word_index = 0; word_index < generations_per_block(WIDTH); word_index++) {
        if (state == SEGREGATING && one->time == first_time + word_index && one->time < plan->end) {
            step_generation<WIDTH, GENERAL>(plan, normals, block, (int)word_index * WIDTH, one);
            state = fate_of(plan, WIDTH, sizes_at(plan, one->time), one);
        }
    }
    return state;
}

template <int WIDTH, bool GENERAL>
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
            if (GENERAL) {
                one.dominance_piece = dominance_piece_of(&plan.dominance, one.selection);
                skip_if_settled(&plan, WIDTH, &one);
            }
        }
        if (busy && state == SEGREGATING) {
            state = advance<WIDTH, GENERAL>(&plan, normals, &one);
        }
        if (busy && (state != SEGREGATING || one.time == plan.end)) {
            work.retire<WIDTH>(plan, state, one);
            busy = false;
        }
    }
    warp_add(&plan.counters->steps, work.steps);
}

template <int WIDTH> void launch_unrolled(device_stream *stream, const span *plan)
{
    const bool is_general = plan->has_isolated_demes || plan->dominance.piece_count > 0;
    trace_launch(is_general ? "population/demes/unrolled_general" : "population/demes/unrolled");
    launch_span(stream, plan, is_general ? simulate_demes<WIDTH, true> : simulate_demes<WIDTH, false>);
}

} // namespace

void population_run_demes(device_stream *stream, const span *plan)
{
    switch (plan->width) {
    case 2:
        launch_unrolled<2>(stream, plan);
        break;
    case 3:
        launch_unrolled<3>(stream, plan);
        break;
    case 4:
        launch_unrolled<4>(stream, plan);
        break;
    default:
        trace_launch("population/demes/looped");
        launch_span(stream, plan, simulate_demes<MAX_LIVING, true>);
    }
}
