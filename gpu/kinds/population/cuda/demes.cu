/*
 * A span with several demes. Each lane holds two mutations: a private one, whose generations are cheap, and a
 * widespread one. The warp advances whichever kind has nearly all its lanes busy, and when neither has, it
 * fetches more. A mutation that changes its kind waits in shared memory for a lane of the other.
 *
 * Invariant: widespread lanes come first, so their waiting list is empty whenever anything is added to it,
 * and a warp never holds three warps' worth of mutations. No draw depends on any of this.
 */
#include "gpu/kinds/population/cuda/private_lanes.cuh"
#include "gpu/kinds/population/cuda/widespread_lanes.cuh"

namespace
{

/* Changing mutations holds up the whole warp, so it waits until fewer lanes than this are busy. */
constexpr int ENOUGH_BUSY_LANES = 29;

/* A table costs about as much as it saves on this many newborns. */
constexpr uint64_t BIRTHS_PER_TABLE = 1024;

/* A private mutation that expects more migrants than this in a generation is better left among the
 * widespread. */
constexpr double MAX_PRIVATE_MIGRANTS = 1.0 / 16;

/* With fewer mutations than this for each processor, neither kind of lane would be kept busy. */
constexpr int64_t MIN_MUTATIONS_TO_SORT = 1024;

__device__ __forceinline__ int count_busy(bool is_busy)
{
    return count_lanes(__ballot_sync(ALL_LANES, is_busy));
}

template <int WIDTH> struct warp_state {
    const span &plan;
    waiting_memory<WIDTH> &waiting;
    work_queue work;
    private_lanes<WIDTH> private_ones;
    widespread_lanes<WIDTH> widespread;
    int32_t max_private_copies; /* 0 once no more mutations are to become private */
    warp_stack waiting_private = {};
    warp_stack waiting_widespread = {};

    __device__ __forceinline__ bool fetch(mutation *one)
    {
        const bool is_given = work.fetch<WIDTH>(plan, one);
        max_private_copies = work.exhausted ? 0 : max_private_copies;
        if (is_given) {
            skip_if_settled(&plan, WIDTH, one);
            if (private_ones.tables != nullptr && one->birth > plan.start) {
                private_mutation newborn = as_private<WIDTH>(plan, *one);
                advance_newborn<WIDTH>(plan, private_ones.tables, &newborn);
                expand_private<WIDTH>(plan, newborn, one);
            }
        }
        return is_given;
    }

    /* All lanes call. Retires a mutation, or has it wait: as a private one, if it has at most `max_copies`.
     */
    __device__ __forceinline__ void put_away(const mutation &one, bool has_one, int32_t max_copies)
    {
        bool waits = false;
        bool is_for_private = false;
        if (has_one) {
            const fate state = fate_of(&plan, WIDTH, sizes_at(&plan, one.time), &one);
            waits = state == SEGREGATING && one.time < plan.end;
            is_for_private =
                is_private<WIDTH>(plan, max_copies, [&one](int slot) { return one.copies[slot]; });
            if (!waits) {
                work.retire<WIDTH>(plan, state, one);
            }
        }
        const int among_private = waiting_private.push(waits && is_for_private);
        const int place = waiting_widespread.push(waits && !is_for_private);
        if (among_private >= 0) {
            waiting.private_ones[among_private] = as_private<WIDTH>(plan, one);
        }
        if (place >= 0) {
            waiting.headers[place] = {one.index, one.birth, one.time,
                                      dominance_piece_of(&plan.dominance, one.selection), one.selection};
            for (int slot = 0; slot < slots_of(&plan, WIDTH); slot++) {
                waiting.copies[slot][place] = one.copies[slot];
            }
        }
    }

    /* Does one thing towards filling the lanes. False if either kind is full, or nothing is left to do. */
    __device__ __forceinline__ bool refill()
    {
        mutation one;
        bool has_one = false;
        int32_t max_copies = 0;
        if (count_busy(widespread.is_busy) >= ENOUGH_BUSY_LANES) {
            return false;
        }
        if (__any_sync(ALL_LANES, widespread.has_stopped)) {
            has_one = widespread.release(&one);
            max_copies = INT32_MAX; /* any that goes on has stopped for being private */
        } else if (waiting_widespread.length > 0) {
            widespread.take(waiting_widespread, waiting);
            return true;
        } else if (count_busy(private_ones.is_busy) >= ENOUGH_BUSY_LANES) {
            return false;
        } else if (__any_sync(ALL_LANES, private_ones.has_stopped)) {
            has_one = private_ones.release(&one);
        } else if (waiting_private.length > 0) {
            private_ones.take(waiting_private, waiting);
            return true;
        } else if (!work.exhausted) {
            has_one = fetch(&one);
            max_copies = max_private_copies;
        } else {
            return false;
        }
        put_away(one, has_one, max_copies);
        return true;
    }

    /* Advances one kind until it is short of mutations. False if there are none left. */
    __device__ __forceinline__ bool advance()
    {
        const int enough_private = min(count_busy(private_ones.is_busy), ENOUGH_BUSY_LANES);
        const int enough_widespread = min(count_busy(widespread.is_busy), ENOUGH_BUSY_LANES);
        if (enough_widespread < ENOUGH_BUSY_LANES && enough_private > 0) {
            do {
                private_ones.advance(work);
            } while (count_busy(private_ones.is_busy) >= enough_private);
        } else if (enough_widespread > 0) {
            do {
                widespread.advance(max_private_copies);
            } while (count_busy(widespread.is_busy) >= enough_widespread);
        }
        return enough_private + enough_widespread > 0;
    }
};

/* A span has WIDTH demes, or past MAX_UNROLLED at most that many. Without `tables`, no mutation may be
 * private. */
template <int WIDTH, int BLOCKS = WIDTH <= MAX_UNROLLED ? 6 : 4>
__global__ __launch_bounds__(SPAN_THREADS,
                             BLOCKS) void simulate_demes(const __grid_constant__ span plan, int chunk_size,
                                                         const rare_table *tables, int32_t max_private_copies)
{
    __shared__ normal_piece normals[NORMAL_PIECES];
    __shared__ home_parameters homes[WIDTH];
    __shared__ widespread_memory<WIDTH> lane_memories[SPAN_WARPS];
    __shared__ waiting_memory<WIDTH> waiting_memories[SPAN_WARPS];
    if (threadIdx.x < WIDTH) {
        homes[threadIdx.x] = {plan.steady_forces[threadIdx.x], plan.shares[threadIdx.x][threadIdx.x]};
    }
    const int warp = uniform_warp_index();
    for (auto &column : lane_memories[warp].copies) {
        column[lane_index()] = 0;
    }
    load_normals(normals, plan);

    /* Private lanes cannot make the rare draws of a mutation that is nearly fixed. */
    for (int slot = 0; slot < slots_of(&plan, WIDTH); slot++) {
        max_private_copies = min(max_private_copies, (int32_t)plan.sizes[slot].chromosomes / 2);
    }
    warp_state<WIDTH> state{plan,
                            waiting_memories[warp],
                            {chunk_size},
                            {plan, normals, tables, homes, {0, 0, plan.start, 0, 0}},
                            {plan, normals, lane_memories[warp], {0, 0, plan.start, 0, 0}},
                            max_private_copies};
    while (state.refill() || state.advance()) {
    }
    warp_add(&plan.counters->steps, state.work.steps);
}

auto kernel_for(int width)
{
    switch (width) {
    case 2:
        return simulate_demes<2>;
    case 3:
        return simulate_demes<3>;
    case 4:
        return simulate_demes<4>;
    default:
        return width <= MAX_LIVING / 2 ? simulate_demes<MAX_LIVING / 2> : simulate_demes<MAX_LIVING>;
    }
}

/* 0 where private lanes do not apply, or would not gain. */
int32_t private_copy_limit(const device_stream *stream, const span *plan)
{
    if ((plan->selects && !plan->has_steady_weak_forces) ||
        mutations_alive(plan) < (trial_choice(plan, 1) == 1   ? 0
                                 : trial_choice(plan, 1) == 2 ? 1 << 30
                                                              : MIN_MUTATIONS_TO_SORT) *
                                    stream->processors) {
        return 0;
    }
    double limit = INT32_MAX;
    for (int home = 0; home < plan->width; home++) {
        double migrants_per_copy = 0;
        for (int slot = 0; slot < plan->width; slot++) {
            migrants_per_copy += slot != home ? plan->shares[slot][home] : 0;
        }
        limit = migrants_per_copy > 0
                    ? fmin(limit, (trial_choice(plan, 2) ? 1.0 / (1 << trial_choice(plan, 2))
                                                         : MAX_PRIVATE_MIGRANTS) /
                                      migrants_per_copy)
                    : limit;
    }
    return (int32_t)limit;
}

} // namespace

void population_run_demes(device_stream *stream, const span *plan)
{
    const bool wants_tables = plan->effect_count == 0 && plan->end - plan->start > 1 &&
                              plan->items - plan->carried >= BIRTHS_PER_TABLE * rare_table_count(plan);
    rare_table *const tables = wants_tables ? rare_tables_build(stream, plan) : nullptr;
    if (wants_tables && tables == nullptr) {
        return;
    }
    const int32_t max_private_copies = wants_tables ? private_copy_limit(stream, plan) : 0;
    if (wants_tables) {
        trace_launch(max_private_copies > 0 ? "population/demes/private" : "population/demes/tables");
    }
    trace_launch(plan->width <= MAX_UNROLLED ? "population/demes/unrolled" : "population/demes/looped");
    launch_span(stream, plan,
                trial_choice(plan, 0) == 1   ? simulate_demes<2, 5>
                : trial_choice(plan, 0) == 2 ? simulate_demes<2, 7>
                                             : kernel_for(plan->width),
                (const rare_table *)tables, max_private_copies);
    device_release(stream, tables);
}
