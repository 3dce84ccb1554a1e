/*
 * A span with one deme. Rare and common mutations need different samplers, and a warp that holds both
 * pays for both. So each warp keeps a queue of either sort in shared memory, and whenever one has a
 * mutation for every lane, takes those on with that sampler alone. A mutation that has changed its sort
 * stands still until the stint is over, and then joins the other queue.
 *
 * Invariant: new items are taken only while both queues are short of a warp's worth, so together they never
 * hold three. No draw depends on any of this: it is made from the same word by the same sampler as in span.h.
 */
#include "gpu/population/rare_table.cuh"

namespace
{

constexpr int WARPS = SPAN_THREADS / WARP_LANES;
constexpr int QUEUE_PLACES = 3 * WARP_LANES;
constexpr uint32_t TURNS = 4; /* generations in a random block */

/* A stint of common mutations ends when more than one in this many has dropped out. */
constexpr int DROP_OUTS = 8;

template <bool SELECTS> struct queue_memory {
    uint4 states[QUEUE_PLACES];
    double selections[SELECTS ? QUEUE_PLACES : 1];
};

template <bool SELECTS> struct queue {
    queue_memory<SELECTS> &memory;
    int head = 0;
    int length = 0;

    __device__ __forceinline__ int place(int position) const
    {
        return head + position < QUEUE_PLACES ? head + position : head + position - QUEUE_PLACES;
    }

    __device__ __forceinline__ void push(bool joins, const mutation &one)
    {
        const unsigned joining = __ballot_sync(ALL_LANES, joins);
        if (joins) {
            const int at = place(length + rank_among(joining));
            memory.states[at] = make_uint4(one.index, one.birth, one.time, (uint32_t)one.copies[0]);
            if (SELECTS) {
                memory.selections[at] = one.selection;
            }
        }
        length += __popc(joining);
    }

    /* A lane past the queue's end gets a copy of the first, so that it too has something valid to work on. */
    __device__ __forceinline__ bool pop(mutation *one)
    {
        const int lane = (int)(threadIdx.x % WARP_LANES);
        const int count = min(length, WARP_LANES);
        const int at = place(lane < count ? lane : 0);
        __syncwarp();
        const uint4 state = memory.states[at];
        one->selection = SELECTS ? memory.selections[at] : 0;
        __syncwarp();
        one->index = state.x;
        one->birth = state.y;
        one->time = state.z;
        one->copies[0] = (int32_t)state.w;
        head = place(count);
        length -= count;
        return lane < count;
    }
};

/* What a mutation's next draw is to be. */
struct prospect {
    double frequency; /* before selection */
    double chromosomes;
    double chance;
    float variance;
};

template <bool SELECTS, bool STEADY>
__device__ __forceinline__ prospect prospect_of(const span &plan, const mutation &one)
{
    const uint32_t row = STEADY ? 0 : one.time - plan.start;
    const deme_size size = plan.sizes[row * plan.size_stride];
    const double frequency = one.copies[0] * size.per_parent;
    const double chance =
        SELECTS ? after_selection(frequency, plan.forces[row * plan.force_stride], one.selection) : frequency;
    return {frequency, size.chromosomes, chance, binomial_variance(size.chromosomes, chance)};
}

/* Without branches, so that the four generations' work interleaves. Returns whether it went all the way. */
template <bool SELECTS, bool STEADY>
__device__ __forceinline__ bool advance_common(const span &plan, const normal_piece *normals, mutation *one)
{
    const philox_block block = drift_block(&plan, 1, one, 0);
    const uint32_t first_time = one->time - (one->time - one->birth) % TURNS;
    UNROLL
    for (uint32_t turn = 0; turn < TURNS; turn++) {
        const prospect next = prospect_of<SELECTS, STEADY>(plan, *one);
        const int32_t drawn =
            binomial_common(normals, next.chromosomes, next.chance, next.variance, block.word[turn]);
        const bool moves =
            (one->time == first_time + turn) & (one->time < plan.end) & (next.variance >= COMMON_VARIANCE);
        one->copies[0] = moves ? drawn : one->copies[0];
        one->time += moves;
    }
    return one->time == first_time + TURNS;
}

/* `tables` may be NULL. */
template <bool SELECTS, bool STEADY>
__device__ __forceinline__ bool draw_rare(const span &plan, const rare_law_table *tables, uint32_t word,
                                          mutation *one)
{
    const uint32_t row = STEADY ? 0 : one->time - plan.start;
    if ((!SELECTS || tables != nullptr) &&
        look_up_rare(tables + row * TABLED_CLASSES, word, &one->copies[0])) {
        return true;
    }
    const prospect next = prospect_of<SELECTS, STEADY>(plan, *one);
    if (next.frequency >= 1 || next.variance >= COMMON_VARIANCE) {
        return false;
    }
    one->copies[0] = binomial_rare(next.chromosomes, next.chance, word);
    return true;
}

template <bool SELECTS, bool STEADY>
__device__ __forceinline__ void advance_rare(const span &plan, const rare_law_table *tables, mutation *one)
{
    const philox_block block = drift_block(&plan, 1, one, 0);
    const uint32_t first_time = one->time - (one->time - one->birth) % TURNS;
    UNROLL
    for (uint32_t turn = 0; turn < TURNS; turn++) {
        if (one->time == first_time + turn && one->time < plan.end && one->copies[0] != 0) {
            one->time += draw_rare<SELECTS, STEADY>(plan, tables, block.word[turn], one);
        }
    }
}

/* STEADY: neither the size nor the forces change during the span. */
template <bool SELECTS, bool STEADY>
__global__ __launch_bounds__(SPAN_THREADS) void follow_in_one_deme(const __grid_constant__ span plan,
                                                                   int hand, const rare_law_table *tables)
{
    __shared__ normal_piece normals[NORMAL_PIECES];
    __shared__ queue_memory<SELECTS> queues[WARPS][2];
    load_normals(normals, plan);

    queue<SELECTS> rare{queues[threadIdx.x / WARP_LANES][0]};
    queue<SELECTS> common{queues[threadIdx.x / WARP_LANES][1]};
    dealer supply{hand};
    while (!supply.exhausted || rare.length + common.length > 0) {
        mutation one;
        bool holds = false;
        if (common.length >= WARP_LANES || (supply.exhausted && rare.length == 0)) {
            holds = common.pop(&one);
            const int holding = __popc(__ballot_sync(ALL_LANES, holds));
            for (int going = holding; DROP_OUTS * (holding - going) <= holding;) {
                going = __popc(
                    __ballot_sync(ALL_LANES, advance_common<SELECTS, STEADY>(plan, normals, &one) && holds));
            }
        } else {
            const bool from_queue = rare.length >= WARP_LANES || supply.exhausted;
            holds = from_queue ? rare.pop(&one) : supply.deal<1>(plan, true, &one);
            if (holds) {
                advance_rare<SELECTS, STEADY>(plan, tables, &one);
            }
        }

        bool goes_on = false;
        bool is_common = false;
        if (holds) {
            const fate state = fate_of(&plan, 1, STEADY ? plan.sizes : sizes_at(&plan, one.time), &one);
            goes_on = state == SEGREGATING && one.time < plan.end;
            is_common = prospect_of<SELECTS, STEADY>(plan, one).variance >= COMMON_VARIANCE;
            if (!goes_on) {
                supply.retire<1>(plan, state, one);
            }
        }
        rare.push(goes_on && !is_common, one);
        common.push(goes_on && is_common, one);
    }
    warp_add(&plan.tally->steps, supply.steps);
}

} // namespace

void population_run_one_deme(device_stream *stream, const span *plan)
{
    static void (*const KERNELS[2][2])(span, int, const rare_law_table *) = {
        {follow_in_one_deme<false, false>, follow_in_one_deme<false, true>},
        {follow_in_one_deme<true, false>, follow_in_one_deme<true, true>},
    };
    const bool is_steady = plan->size_stride == 0 && plan->force_stride == 0;
    rare_law_table *tables = nullptr;
    if (plan->effect_count == 0) {
        const unsigned rows = is_steady ? 1 : plan->end - plan->start;
        tables = (rare_law_table *)device_allocate(stream, rows * TABLED_CLASSES * sizeof *tables);
        if (tables == nullptr) {
            return;
        }
        tabulate_rare_laws<<<rows, TABLED_CLASSES * TABLED_STEPS, 0, stream->cuda>>>(*plan, tables);
    }
    launch_span(stream, plan, KERNELS[plan->selects][is_steady], (const rare_law_table *)tables);
    device_release(stream, tables);
}
