/*
 * A span with one deme. Rare and common mutations need different samplers, and a warp that holds both
 * diverges. So each warp sorts its mutations into two queues in shared memory. Whenever one has a mutation
 * for every lane, the warp advances those with that sampler alone. A mutation that crosses from rare to
 * common, or back, idles until the warp leaves its loop, and then joins the other queue.
 *
 * Invariant: new items are fetched only while both queues are short of a warp's worth, so together they never
 * hold three warps' worth. No draw depends on any of this: it is made from the same random word by the same
 * sampler as on the CPU.
 */
#include "gpu/kinds/population/cuda/rare_table.cuh"

namespace
{

constexpr int WARPS = SPAN_THREADS / WARP_LANES;
constexpr int QUEUE_CAPACITY = 4 * WARP_LANES;
constexpr uint32_t BLOCK_WORDS = 4; /* generations in a random block */

/* The loop over common mutations ends when more than one lane in this many has gone idle. */
constexpr int IDLE_DIVISOR = 8;

template <bool OWN_SELECTION> struct queue_memory {
    uint4 states[QUEUE_CAPACITY];
    double selections[OWN_SELECTION ? QUEUE_CAPACITY : 1];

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
        return (head + position) & (QUEUE_CAPACITY - 1);
    }

    /* A warp-wide push. All lanes call; those that join get the index at which to store their mutation. */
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
__device__ __forceinline__ uint32_t word_of(const philox_block &block, uint32_t word_index)
{
    const uint32_t even = word_index < 2 ? block.word[0] : block.word[2];
    const uint32_t odd = word_index < 2 ? block.word[1] : block.word[3];
    return word_index % 2 == 0 ? even : odd;
}

/*
 * FP32 is the fast path of ops/fp32_drift.h. With FP32_CONSTANT, all generations have the same parameters
 * too.
 */
enum variant {
    GENERAL,
    FP32,
    FP32_CONSTANT
};

template <variant VARIANT, bool SELECTS> struct stepper {
    const span &plan;
    const normal_piece *normals;
    const rare_table *tables; /* NULL with a DFE */

    __device__ __forceinline__ uint32_t row_of(uint32_t time) const
    {
        return VARIANT == FP32_CONSTANT ? 0 : time - plan.start;
    }

    /* The queues do not keep it, so that jobs without a formula in s have nothing more to store. */
    __device__ __forceinline__ void find_dominance(mutation *one) const
    {
        if (VARIANT == GENERAL && SELECTS) {
            one->dominance_piece = dominance_piece_of(&plan.dominance, one->selection);
        }
    }

    __device__ __forceinline__ drift_binomial binomial_of(const mutation &one) const
    {
        return drift_binomial_of(&plan, SELECTS, row_of(one.time), one.copies[0],
                                 VARIANT == GENERAL && SELECTS ? &one : nullptr);
    }

    __device__ __forceinline__ bool is_common(const mutation &one) const
    {
        if (VARIANT == GENERAL) {
            return binomial_of(one).variance >= COMMON_VARIANCE;
        }
        return fp32_moments_at(&plan, SELECTS, row_of(one.time), (float)one.copies[0]).variance >=
               COMMON_VARIANCE;
    }

    __device__ __forceinline__ fate fate_now(const mutation &one) const
    {
        if (VARIANT == GENERAL) {
            return fate_of(&plan, 1, sizes_at(&plan, one.time), &one);
        }
        const bool is_fixed =
            (float)one.copies[0] == plan.fp32_sizes[row_of(one.time) * plan.size_stride].parents;
        return one.copies[0] == 0 ? LOST : (is_fixed ? FIXED : SEGREGATING);
    }

    /*
     * Branch-free, so that the four generations interleave. Returns whether it used the whole random block.
     */
    __device__ __forceinline__ bool advance_common(mutation *one, float *fp32_copies) const
    {
        const philox_block block = drift_block(&plan, 1, one, 0);
        uint32_t done = (one->time - one->birth) % BLOCK_WORDS;
        const uint32_t first_time = one->time - done;
        const uint32_t words_left = plan.end - first_time;
        UNROLL
        for (uint32_t word_index = 0; word_index < BLOCK_WORDS; word_index++) {
            bool moves = (done == word_index) & (word_index < words_left);
            if (VARIANT == GENERAL) {
                const drift_binomial draw = binomial_of(*one);
                const int32_t drawn = binomial_common(normals, draw.chromosomes, draw.chance, draw.variance,
                                                      block.word[word_index]);
                moves &= draw.variance >= COMMON_VARIANCE;
                one->copies[0] = moves ? drawn : one->copies[0];
            } else {
                /* A count out of range has a negative variance, so it idles until it is clamped. */
                const fp32_moments draw = fp32_moments_at(&plan, SELECTS, row_of(one->time), *fp32_copies);
                const float drawn = fp32_draw(normals, draw, *fp32_copies, block.word[word_index]);
                moves &= draw.variance >= COMMON_VARIANCE;
                *fp32_copies = moves ? drawn : *fp32_copies;
            }
            done = moves ? word_index + 1 : done;
            one->time = first_time + done;
        }
        return done == BLOCK_WORDS;
    }

    __device__ __forceinline__ void run_common(mutation *one, bool is_active) const
    {
        const int initially_active = count_lanes(__ballot_sync(ALL_LANES, is_active));
        float fp32_copies = (float)one->copies[0];
        const int enough = initially_active - initially_active / IDLE_DIVISOR;
        for (int active = initially_active; active >= enough;) {
            active = count_lanes(__ballot_sync(ALL_LANES, advance_common(one, &fp32_copies) && is_active));
        }
        if (VARIANT != GENERAL) {
            one->copies[0] =
                fp32_clamp(fp32_copies, plan.fp32_sizes[row_of(one->time) * plan.size_stride].parents);
        }
    }

    /* The tables serve nearly every draw, without a branch. The loop after them computes the rest. */
    __device__ __forceinline__ void run_rare(mutation *one) const
    {
        const philox_block block = drift_block(&plan, 1, one, 0);
        const uint32_t first_time = one->time - (one->time - one->birth) % BLOCK_WORDS;
        UNROLL
        for (uint32_t word_index = 0; word_index < BLOCK_WORDS && (VARIANT != GENERAL || tables != nullptr);
             word_index++) {
            const rare_table &table = tables[row_of(one->time)];
            one->time += look_up_rare(table, block.word[word_index],
                                      (one->time == first_time + word_index) & (one->time < plan.end),
                                      &one->copies[0]);
        }
        while (one->time - first_time < BLOCK_WORDS && one->time < plan.end && one->copies[0] != 0 &&
               !is_common(*one) && fate_now(*one) != FIXED) {
            const drift_binomial draw = binomial_of(*one);
            one->copies[0] =
                binomial_rare(draw.chromosomes, draw.chance, word_of(block, one->time - first_time));
            one->time++;
        }
    }
};

template <variant VARIANT, bool SELECTS>
__global__ __launch_bounds__(SPAN_THREADS) void simulate_one_deme(const __grid_constant__ span plan,
                                                                  int chunk_size, const rare_table *tables)
{
    constexpr bool HAS_OWN_SELECTION = VARIANT == GENERAL && SELECTS;
    __shared__ normal_piece normals[NORMAL_PIECES];
    __shared__ rare_table constant_table;
    __shared__ queue_memory<HAS_OWN_SELECTION> queues[WARPS][2];
    if (VARIANT == FP32_CONSTANT && threadIdx.x < TABLE_CLASSES * TABLE_THRESHOLDS) {
        const unsigned row = threadIdx.x / TABLE_THRESHOLDS;
        constant_table.steps[row][threadIdx.x % TABLE_THRESHOLDS] =
            tables->steps[row][threadIdx.x % TABLE_THRESHOLDS];
    }
    load_normals(normals, plan);

    const stepper<VARIANT, SELECTS> steps{plan, normals, VARIANT == FP32_CONSTANT ? &constant_table : tables};
    auto &own_queues = queues[uniform_warp_index()];
    queue<HAS_OWN_SELECTION> rare{own_queues[0]};
    queue<HAS_OWN_SELECTION> common{own_queues[1]};
    work_queue work{chunk_size};
    while (!work.exhausted || rare.length + common.length > 0) {
        mutation one;
        bool is_active = false;
        if (common.length >= WARP_LANES || (work.exhausted && rare.length == 0)) {
            is_active = common.pop(&one);
            steps.find_dominance(&one);
            steps.run_common(&one, is_active);
        } else {
            const bool from_queue = rare.length >= WARP_LANES || work.exhausted;
            is_active = from_queue ? rare.pop(&one) : work.fetch<1>(plan, true, &one);
            if (is_active) {
                steps.find_dominance(&one);
                steps.run_rare(&one);
            }
        }

        bool continues = false;
        bool is_common = false;
        if (is_active) {
            const fate state = steps.fate_now(one);
            continues = state == SEGREGATING && one.time < plan.end;
            is_common = steps.is_common(one);
            if (!continues) {
                work.retire<1>(plan, state, one);
            }
        }
        const int among_rare = rare.make_room(continues && !is_common);
        const int among_common = common.make_room(continues && is_common);
        if (continues) {
            own_queues[is_common].store(is_common ? among_common : among_rare, one);
        }
    }
    warp_add(&plan.counters->steps, work.steps);
}

constexpr const char *VARIANT_NAMES[] = {"population/one_deme/general", "population/one_deme/fp32",
                                         "population/one_deme/fp32_constant"};

variant variant_of(const span *plan)
{
    if (!plan->uses_fp32) {
        return GENERAL;
    }
    return plan->size_stride == 0 && plan->force_stride == 0 ? FP32_CONSTANT : FP32;
}

} // namespace

void population_run_one_deme(device_stream *stream, const span *plan)
{
    static void (*const KERNELS[][2])(span, int, const rare_table *) = {
        {simulate_one_deme<GENERAL, false>, simulate_one_deme<GENERAL, true>},
        {simulate_one_deme<FP32, false>, simulate_one_deme<FP32, true>},
        {simulate_one_deme<FP32_CONSTANT, false>, simulate_one_deme<FP32_CONSTANT, true>},
    };
    const unsigned rows = variant_of(plan) == FP32_CONSTANT ? 1 : plan->end - plan->start + 1;
    rare_table *tables = nullptr;
    if (plan->effect_count == 0) {
        tables = (rare_table *)device_allocate(stream, rows * sizeof *tables);
        if (tables == nullptr) {
            return;
        }
        build_rare_tables<<<rows, TABLE_CLASSES * TABLE_THRESHOLDS, 0, stream->cuda>>>(*plan, tables);
    }
    trace_launch(VARIANT_NAMES[variant_of(plan)]);
    launch_span(stream, plan, KERNELS[variant_of(plan)][plan->selects], (const rare_table *)tables);
    device_release(stream, tables);
}
