/*
 * A span with one deme. Rare and common mutations need different samplers, and a warp that holds both
 * pays for both. So each warp keeps a queue of either sort in shared memory, and whenever one has a
 * mutation for every lane, takes those on with that sampler alone. A mutation that has changed its sort
 * stands still until the stint is over, and then joins the other queue.
 *
 * Invariant: new items are taken only while both queues are short of a warp's worth, so together they never
 * hold three. No draw depends on any of this: it is made from the same word by the same sampler as in step.h.
 */
#include "gpu/kinds/population/cuda/rare_table.cuh"

namespace
{

constexpr int WARPS = SPAN_THREADS / WARP_LANES;
constexpr int QUEUE_PLACES = 4 * WARP_LANES;
constexpr uint32_t TURNS = 4; /* generations in a random block */

/* A stint of common mutations ends when more than one in this many has dropped out. */
constexpr int DROP_OUTS = 8;

template <bool OWN_SELECTION> struct queue_memory {
    uint4 states[QUEUE_PLACES];
    double selections[OWN_SELECTION ? QUEUE_PLACES : 1];

    __device__ __forceinline__ void store(int at, const mutation &one)
    {
        states[at] = make_uint4(one.index, one.birth, one.time, (uint32_t)one.copies[0]);
        if (OWN_SELECTION) {
            selections[at] = one.selection;
        }
    }
};

template <bool OWN_SELECTION> struct queue {
    queue_memory<OWN_SELECTION> &memory;
    int head = 0;
    int length = 0;

    __device__ __forceinline__ int place(int position) const
    {
        return (head + position) & (QUEUE_PLACES - 1);
    }

    /* Where this lane's mutation goes, if it joins. */
    __device__ __forceinline__ int make_room(bool joins)
    {
        const unsigned joining = __ballot_sync(ALL_LANES, joins);
        const int at = place(length + rank_among(joining));
        length += count_lanes(joining);
        return at;
    }

    /* A lane past the queue's end gets a copy of the first, so that it too has something valid to work on. */
    __device__ __forceinline__ bool pop(mutation *one)
    {
        const int lane = (int)(threadIdx.x % WARP_LANES);
        const int count = min(length, WARP_LANES);
        const int at = place(lane < count ? lane : 0);
        __syncwarp();
        const uint4 state = memory.states[at];
        one->selection = OWN_SELECTION ? memory.selections[at] : 0;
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

/* An index that is not a constant would put the block in local memory. */
__device__ __forceinline__ uint32_t word_of(const philox_block &block, uint32_t turn)
{
    const uint32_t even = turn < 2 ? block.word[0] : block.word[2];
    const uint32_t odd = turn < 2 ? block.word[1] : block.word[3];
    return turn % 2 == 0 ? even : odd;
}

/* What a kernel is compiled for. In a STEADY span, which is mild too, no generation differs from another. */
enum climate {
    ANY,
    MILD,
    STEADY
};

template <climate CLIMATE, bool SELECTS> struct stepper {
    const span &plan;
    const normal_piece *normals;
    const rare_table *tables; /* NULL with a DFE */

    __device__ __forceinline__ uint32_t row_of(uint32_t time) const
    {
        return CLIMATE == STEADY ? 0 : time - plan.start;
    }

    __device__ __forceinline__ lone_law law_of(const mutation &one) const
    {
        return lone_law_of(&plan, SELECTS, row_of(one.time), one.copies[0],
                           CLIMATE == ANY ? one.selection : 0);
    }

    __device__ __forceinline__ bool is_common(const mutation &one) const
    {
        if (CLIMATE == ANY) {
            return law_of(one).variance >= COMMON_VARIANCE;
        }
        return mild_law_at(&plan, SELECTS, row_of(one.time), (float)one.copies[0]).variance >=
               COMMON_VARIANCE;
    }

    __device__ __forceinline__ fate fate_now(const mutation &one) const
    {
        if (CLIMATE == ANY) {
            return fate_of(&plan, 1, sizes_at(&plan, one.time), &one);
        }
        const bool is_fixed =
            (float)one.copies[0] == plan.mild_sizes[row_of(one.time) * plan.size_stride].parents;
        return one.copies[0] == 0 ? LOST : (is_fixed ? FIXED : SEGREGATING);
    }

    /* Without branches, so that the four generations interleave. Returns whether it went all the way. */
    __device__ __forceinline__ bool advance_common(mutation *one, float *mild_copies) const
    {
        const philox_block block = drift_block(&plan, 1, one, 0);
        uint32_t done = (one->time - one->birth) % TURNS;
        const uint32_t first_time = one->time - done;
        const uint32_t turns_left = plan.end - first_time;
        UNROLL
        for (uint32_t turn = 0; turn < TURNS; turn++) {
            bool moves = (done == turn) & (turn < turns_left);
            if (CLIMATE == ANY) {
                const lone_law law = law_of(*one);
                const int32_t drawn =
                    binomial_common(normals, law.chromosomes, law.chance, law.variance, block.word[turn]);
                moves &= law.variance >= COMMON_VARIANCE;
                one->copies[0] = moves ? drawn : one->copies[0];
            } else {
                /* A count out of range has a negative variance, so it stands still until it is clamped. */
                const mild_law law = mild_law_at(&plan, SELECTS, row_of(one->time), *mild_copies);
                const float drawn = mild_draw(normals, law, *mild_copies, block.word[turn]);
                moves &= law.variance >= COMMON_VARIANCE;
                *mild_copies = moves ? drawn : *mild_copies;
            }
            done = moves ? turn + 1 : done;
            one->time = first_time + done;
        }
        return done == TURNS;
    }

    __device__ __forceinline__ void run_common_stint(mutation *one, bool holds) const
    {
        const int holding = count_lanes(__ballot_sync(ALL_LANES, holds));
        float mild_copies = (float)one->copies[0];
        const int enough = holding - holding / DROP_OUTS;
        for (int going = holding; going >= enough;) {
            going = count_lanes(__ballot_sync(ALL_LANES, advance_common(one, &mild_copies) && holds));
        }
        if (CLIMATE != ANY) {
            one->copies[0] =
                mild_clamp(mild_copies, plan.mild_sizes[row_of(one->time) * plan.size_stride].parents);
        }
    }

    /* The tables serve nearly every draw, without a branch. What they leave is then worked out. */
    __device__ __forceinline__ void run_rare_stint(mutation *one) const
    {
        const philox_block block = drift_block(&plan, 1, one, 0);
        const uint32_t first_time = one->time - (one->time - one->birth) % TURNS;
        UNROLL
        for (uint32_t turn = 0; turn < TURNS && (CLIMATE != ANY || tables != nullptr); turn++) {
            const rare_table &table = tables[row_of(one->time)];
            one->time +=
                look_up_rare(table, block.word[turn],
                             (one->time == first_time + turn) & (one->time < plan.end), &one->copies[0]);
        }
        while (one->time - first_time < TURNS && one->time < plan.end && one->copies[0] != 0 &&
               !is_common(*one) && fate_now(*one) != FIXED) {
            const lone_law law = law_of(*one);
            one->copies[0] =
                binomial_rare(law.chromosomes, law.chance, word_of(block, one->time - first_time));
            one->time++;
        }
    }
};

template <climate CLIMATE, bool SELECTS>
__global__ __launch_bounds__(SPAN_THREADS) void follow_in_one_deme(const __grid_constant__ span plan,
                                                                   int hand, const rare_table *tables)
{
    constexpr bool HAS_OWN_SELECTION = CLIMATE == ANY && SELECTS;
    __shared__ normal_piece normals[NORMAL_PIECES];
    __shared__ rare_table steady_table;
    __shared__ queue_memory<HAS_OWN_SELECTION> queues[WARPS][2];
    if (CLIMATE == STEADY && threadIdx.x < TABLED_CLASSES * TABLED_STEPS) {
        const unsigned row = threadIdx.x / TABLED_STEPS;
        steady_table.steps[row][threadIdx.x % TABLED_STEPS] = tables->steps[row][threadIdx.x % TABLED_STEPS];
    }
    load_normals(normals, plan);

    const stepper<CLIMATE, SELECTS> steps{plan, normals, CLIMATE == STEADY ? &steady_table : tables};
    auto &own_queues = queues[uniform_warp_index()];
    queue<HAS_OWN_SELECTION> rare{own_queues[0]};
    queue<HAS_OWN_SELECTION> common{own_queues[1]};
    dealer supply{hand};
    while (!supply.exhausted || rare.length + common.length > 0) {
        mutation one;
        bool holds = false;
        if (common.length >= WARP_LANES || (supply.exhausted && rare.length == 0)) {
            holds = common.pop(&one);
            steps.run_common_stint(&one, holds);
        } else {
            const bool from_queue = rare.length >= WARP_LANES || supply.exhausted;
            holds = from_queue ? rare.pop(&one) : supply.deal<1>(plan, true, &one);
            if (holds) {
                steps.run_rare_stint(&one);
            }
        }

        bool goes_on = false;
        bool is_common = false;
        if (holds) {
            const fate state = steps.fate_now(one);
            goes_on = state == SEGREGATING && one.time < plan.end;
            is_common = steps.is_common(one);
            if (!goes_on) {
                supply.retire<1>(plan, state, one);
            }
        }
        const int among_rare = rare.make_room(goes_on && !is_common);
        const int among_common = common.make_room(goes_on && is_common);
        if (goes_on) {
            own_queues[is_common].store(is_common ? among_common : among_rare, one);
        }
    }
    warp_add(&plan.tally->steps, supply.steps);
}

climate climate_of(const span *plan)
{
    if (!plan->is_mild) {
        return ANY;
    }
    return plan->size_stride == 0 && plan->force_stride == 0 ? STEADY : MILD;
}

} // namespace

void population_run_one_deme(device_stream *stream, const span *plan)
{
    static void (*const KERNELS[][2])(span, int, const rare_table *) = {
        {follow_in_one_deme<ANY, false>, follow_in_one_deme<ANY, true>},
        {follow_in_one_deme<MILD, false>, follow_in_one_deme<MILD, true>},
        {follow_in_one_deme<STEADY, false>, follow_in_one_deme<STEADY, true>},
    };
    const unsigned rows = climate_of(plan) == STEADY ? 1 : plan->end - plan->start + 1;
    rare_table *tables = nullptr;
    if (plan->effect_count == 0) {
        tables = (rare_table *)device_allocate(stream, rows * sizeof *tables);
        if (tables == nullptr) {
            return;
        }
        tabulate_rare_laws<<<rows, TABLED_CLASSES * TABLED_STEPS, 0, stream->cuda>>>(*plan, tables);
    }
    launch_span(stream, plan, KERNELS[climate_of(plan)][plan->selects], (const rare_table *)tables);
    device_release(stream, tables);
}
