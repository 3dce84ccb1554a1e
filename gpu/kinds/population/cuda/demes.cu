/*
 * A span with several demes. A persistent lane keeps one mutation until that is lost, fixed or at the span's
 * end, and then takes the next. A mutation is usually rare in one deme while common in another, so there is
 * nothing to gain from sorting them as one_deme.cu does. Instead every lane makes the common draw in every
 * deme. The rare draws that are not plainly 0 are pooled over the warp's lanes and demes, and made together.
 *
 * Invariant: a draw depends only on the mutation and the generation, never on the lane that makes it.
 */
#include "gpu/kinds/population/cuda/intake.cuh"

namespace
{

/* Changing mutations holds up the whole warp, so it waits until this many lanes are idle. */
constexpr int MIN_IDLE_LANES = 4;

/* A table costs about as much as it saves on this many newborns. */
constexpr uint64_t BIRTHS_PER_TABLE = 1024;

/* The demes that draw from one random block. */
template <int WIDTH> constexpr int GROUP_SLOTS = WIDTH < BLOCK_WORDS ? WIDTH : BLOCK_WORDS;

struct __align__(8) rare_draw
{
    double trials;
    double chance;
    uint32_t word;
    uint16_t slot;
    uint16_t lane;
};

template <int WIDTH> struct warp_memory {
    int32_t copies[WIDTH + 1][WARP_LANES]; /* the last row takes what idle lanes draw */
    rare_draw rare[(GROUP_SLOTS<WIDTH> + (WIDTH > BLOCK_WORDS)) * WARP_LANES];
    intake_memory<WIDTH> arrivals;
};

template <int WIDTH> struct stepper {
    const span &plan;
    const normal_piece *normals;
    warp_memory<WIDTH> &memory;
    mutation_header own;
    int lane = lane_index();
    int rare_count = 0;

    /* Returns whether the mutation may still segregate. */
    __device__ __forceinline__ bool find_frequencies(const deme_size *sizes, double (&parents)[WIDTH]) const
    {
        bool is_present = false;
        bool is_lacking = false;
        UNROLL
        for (int slot = 0; slot < WIDTH; slot++) {
            const bool exists = slot < slots_of(&plan, WIDTH);
            const int32_t copies = exists ? memory.copies[slot][lane] : 0;
            parents[slot] = copies * (exists ? sizes[slot].per_parent : 0);
            is_present |= copies != 0;
            is_lacking |= exists & (parents[slot] < 1);
        }
        return is_present & is_lacking;
    }

    __device__ __forceinline__ double after_migration(int slot, const double (&parents)[WIDTH]) const
    {
        double x = 0;
        UNROLL
        for (int from = 0; from < WIDTH; from++) {
            x = fma(plan.shares[slot][from], parents[from], x);
        }
        return x;
    }

    __device__ __forceinline__ double after_own_selection(int slot, double x) const
    {
        deme_forces forces = forces_on(&plan, own.time - plan.start, slot, nullptr);
        forces.dominance =
            own_dominance(&plan.dominance, slot, own.dominance_piece, own.selection, forces.dominance);
        return after_selection(x, forces, own.selection);
    }

    /* For the group of demes from `first` on. Slots past the span's width get 0. */
    __device__ __forceinline__ void find_chances(int first, const double (&parents)[WIDTH],
                                                 double (&chances)[GROUP_SLOTS<WIDTH>]) const
    {
        UNROLL
        for (int i = 0; i < GROUP_SLOTS<WIDTH>; i++) {
            chances[i] = first + i < slots_of(&plan, WIDTH) ? after_migration(first + i, parents) : 0;
        }
        if (plan.has_steady_weak_forces) {
            UNROLL
            for (int i = 0; i < GROUP_SLOTS<WIDTH>; i++) {
                chances[i] = after_weak_selection(chances[i], plan.steady_forces[first + i]);
            }
        } else if (plan.selects) {
            UNROLL
            for (int i = 0; i < GROUP_SLOTS<WIDTH>; i++) {
                chances[i] = chances[i] > 0 ? after_own_selection(first + i, chances[i]) : 0;
            }
        }
    }

    /* All lanes call. A rare draw is left for draw_rare. */
    __device__ __forceinline__ void drift(int slot, double trials, double chance, uint32_t word, bool moves)
    {
        const float variance = binomial_variance(trials, chance);
        const bool is_common = variance >= COMMON_VARIANCE;
        const int32_t drawn = binomial_common(trials, chance, variance, normal_of(normals, word));
        memory.copies[moves ? slot : WIDTH][lane] = is_common ? drawn : 0;

        const bool is_rare = moves & !is_common & !binomial_is_surely_zero(trials, chance, word);
        const unsigned rare_lanes = __ballot_sync(ALL_LANES, is_rare);
        if (is_rare) {
            memory.rare[rare_count + rank_among(rare_lanes)] = {trials, chance, word, (uint16_t)slot,
                                                                (uint16_t)lane};
        }
        rare_count += count_lanes(rare_lanes);
    }

    /* Makes pooled draws, one in each lane, for as long as there are `enough`. */
    __device__ __forceinline__ void draw_rare(int enough)
    {
        __syncwarp();
        for (; rare_count >= enough; rare_count = max(rare_count - WARP_LANES, 0)) {
            if (lane < rare_count) {
                const rare_draw draw = memory.rare[rare_count - 1 - lane];
                memory.copies[draw.slot][draw.lane] = binomial_rare(draw.trials, draw.chance, draw.word);
            }
            __syncwarp();
        }
    }

    __device__ __forceinline__ philox_block block_for(int first_slot) const
    {
        return random_block(&plan.keys, drift_purpose(WIDTH), own.index, own.birth,
                            (own.time - own.birth) / generations_per_block(WIDTH), first_slot);
    }

    /* `words` are those of the first group of demes. */
    __device__ __forceinline__ void step_generation(const deme_size *sizes, const double (&parents)[WIDTH],
                                                    philox_block words, bool moves)
    {
        const int slots = slots_of(&plan, WIDTH);
        for (int first = 0; first < slots; first += BLOCK_WORDS) {
            words = first == 0 ? words : block_for(first);
            double chances[GROUP_SLOTS<WIDTH>];
            find_chances(first, parents, chances);
            UNROLL
            for (int i = 0; i < GROUP_SLOTS<WIDTH>; i++) {
                if (first + i < slots) {
                    drift(first + i, sizes[first + i].chromosomes, chances[i], words.word[i], moves);
                }
            }
            draw_rare(first + BLOCK_WORDS < slots ? WARP_LANES : 1);
        }
        own.time += moves;
    }

    /* All lanes call, and use up their current random blocks. Returns whether this one is still busy. */
    __device__ __forceinline__ bool advance(bool busy)
    {
        philox_block words = block_for(0);
        UNROLL
        for (uint32_t turn = 0; turn < generations_per_block(WIDTH); turn++) {
            double parents[WIDTH];
            const deme_size *const sizes = sizes_at(&plan, own.time);
            busy &= find_frequencies(sizes, parents) & (own.time < plan.end);
            step_generation(sizes, parents, words,
                            busy & ((own.time - own.birth) % generations_per_block(WIDTH) == turn));
            words = {{words.word[2], words.word[3]}};
        }
        return busy & (own.time < plan.end);
    }

    __device__ __forceinline__ void retire(work_queue &work) const
    {
        mutation one;
        one.index = own.index;
        one.birth = own.birth;
        one.time = own.time;
        one.selection = own.selection;
        for (int slot = 0; slot < slots_of(&plan, WIDTH); slot++) {
            one.copies[slot] = memory.copies[slot][lane];
        }
        work.retire<WIDTH>(plan, fate_of(&plan, WIDTH, sizes_at(&plan, one.time), &one), one);
    }
};

/* A span has WIDTH demes, or past MAX_UNROLLED at most that many. */
template <int WIDTH>
__global__ __launch_bounds__(SPAN_THREADS, WIDTH <= MAX_UNROLLED ? 6 : 4) void simulate_demes(
    const __grid_constant__ span plan, int chunk_size, const rare_table *tables)
{
    __shared__ normal_piece normals[NORMAL_PIECES];
    __shared__ warp_memory<WIDTH> memories[SPAN_WARPS];
    load_normals(normals, plan);

    warp_memory<WIDTH> &memory = memories[uniform_warp_index()];
    for (auto &column : memory.copies) {
        column[lane_index()] = 0;
    }
    work_queue work{chunk_size};
    intake<WIDTH> arrivals{plan, tables, work, memory.arrivals};
    stepper<WIDTH> steps{plan, normals, memory, {0, 0, plan.start}};
    bool holds_mutation = false;
    bool busy = false;
    for (;;) {
        const int idle = count_lanes(__ballot_sync(ALL_LANES, !busy));
        if (idle >= MIN_IDLE_LANES) {
            if (holds_mutation && !busy) {
                steps.retire(work);
            }
            holds_mutation = busy;
            if (arrivals.has_more()) {
                busy |= arrivals.take(!busy, &steps.own, memory.copies);
                holds_mutation = busy;
                continue;
            }
            if (idle == WARP_LANES) {
                break;
            }
        }
        busy = steps.advance(busy);
    }
    warp_add(&plan.counters->steps, work.steps);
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

} // namespace

void population_run_demes(device_stream *stream, const span *plan)
{
    const bool wants_tables = plan->effect_count == 0 && plan->end - plan->start > 1 &&
                              plan->items - plan->carried >= BIRTHS_PER_TABLE * rare_table_count(plan);
    rare_table *const tables = wants_tables ? rare_tables_build(stream, plan) : nullptr;
    if (wants_tables && tables == nullptr) {
        return;
    }
    if (wants_tables) {
        trace_launch("population/demes/tables");
    }
    trace_launch(plan->width <= MAX_UNROLLED ? "population/demes/unrolled" : "population/demes/looped");
    launch_span(stream, plan, kernel_for(plan->width), (const rare_table *)tables);
    device_release(stream, tables);
}
