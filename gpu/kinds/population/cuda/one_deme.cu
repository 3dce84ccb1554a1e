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

constexpr int QUEUE_CAPACITY = 4 * WARP_LANES;

/* The loop over common mutations ends when more than one lane in this many has gone idle. */
constexpr int IDLE_DIVISOR = 16;
constexpr int MIN_BLOCKS = 7;

template <bool OWN_SELECTION> struct queue_memory {
    uint4 states[QUEUE_CAPACITY];
    double selections[OWN_SELECTION ? QUEUE_CAPACITY : 1];
};

template <bool OWN_SELECTION> struct queue {
    queue_memory<OWN_SELECTION> &memory;
    int head = 0;
    int length = 0;

    __device__ __forceinline__ int place(int position) const
    {
        return (head + position) & (QUEUE_CAPACITY - 1);
    }

    /* All lanes call. */
    __device__ __forceinline__ void push(const mutation &one, bool joins)
    {
        const unsigned joining = __ballot_sync(ALL_LANES, joins);
        const int at = place(length + rank_among(joining));
        if (joins) {
            memory.states[at] = make_uint4(one.index, one.birth, one.time, (uint32_t)one.copies[0]);
        }
        if (joins && OWN_SELECTION) {
            memory.selections[at] = one.selection;
        }
        length += count_lanes(joining);
    }

    /* A lane past the queue's end gets a copy of the first, so that it too has something valid to work on. */
    __device__ __forceinline__ bool pop(mutation *one)
    {
        const int lane = lane_index();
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
    fp32_size constant_size;  /* these two are for FP32_CONSTANT */
    fp32_forces constant_forces;

    __device__ __forceinline__ uint32_t row_of(uint32_t time) const
    {
        return VARIANT == FP32_CONSTANT ? 0 : time - plan.start;
    }

    /* After each pop. The queues do not store the piece, which only jobs with a formula in s need. */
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

    __device__ __forceinline__ fp32_size size_at(uint32_t time) const
    {
        return VARIANT == FP32_CONSTANT ? constant_size : plan.fp32_sizes[row_of(time) * plan.size_stride];
    }

    __device__ __forceinline__ fp32_moments moments_at(uint32_t time, float copies) const
    {
        if (VARIANT != FP32_CONSTANT) {
            return fp32_moments_at(&plan, SELECTS, row_of(time), copies);
        }
        const float gain = SELECTS ? fp32_gain(constant_size, constant_forces, copies) : 0;
        fp32_moments moments = fp32_moments_of(constant_size, copies, SELECTS, gain);
        moments.change = SELECTS ? gain : -0.0F; /* there is no growth, and adding -0 takes no instruction */
        return moments;
    }

    /* Guesses its queue. In fp64 it ignores selection, since a wrong guess only costs another pass. */
    __device__ __forceinline__ bool seems_common(const mutation &one) const
    {
        if (VARIANT == GENERAL) {
            return drift_binomial_of(&plan, false, row_of(one.time), one.copies[0], nullptr).variance >=
                   COMMON_VARIANCE;
        }
        return moments_at(one.time, (float)one.copies[0]).variance >= COMMON_VARIANCE;
    }

    __device__ __forceinline__ fate fate_now(const mutation &one) const
    {
        if (VARIANT == GENERAL) {
            return fate_of(&plan, 1, sizes_at(&plan, one.time), &one);
        }
        const bool is_fixed = (float)one.copies[0] == size_at(one.time).parents;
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
            const float normal = normal_of(normals, block.word[word_index]);
            bool moves = (done == word_index) & (word_index < words_left);
            if (VARIANT == GENERAL) {
                const drift_binomial draw = binomial_of(*one);
                const int32_t drawn = binomial_common(draw.chromosomes, draw.chance, draw.variance, normal);
                moves &= draw.variance >= COMMON_VARIANCE;
                one->copies[0] = moves ? drawn : one->copies[0];
            } else {
                /* A count out of range has a negative variance, so it idles until it is clamped. */
                const fp32_moments draw = moments_at(one->time, *fp32_copies);
                const float drawn = fp32_draw(draw, *fp32_copies, normal);
                moves &= draw.variance >= COMMON_VARIANCE;
                *fp32_copies = moves ? drawn : *fp32_copies;
            }
            done = moves ? word_index + 1 : done;
            one->time = first_time + done;
        }
        return done == BLOCK_WORDS;
    }

    /* Returns whether the mutation is to stay among the common ones. */
    __device__ __forceinline__ bool run_common(mutation *one, bool is_active) const
    {
        const int initially_active = count_lanes(__ballot_sync(ALL_LANES, is_active));
        const int enough = initially_active - initially_active / IDLE_DIVISOR;
        float fp32_copies = (float)one->copies[0];
        bool keeps_up = false;
        do {
            keeps_up = advance_common(one, &fp32_copies) & is_active;
        } while (count_lanes(__ballot_sync(ALL_LANES, keeps_up)) >= enough);
        if (VARIANT != GENERAL) {
            one->copies[0] = fp32_clamp(fp32_copies, size_at(one->time).parents);
        }
        return keeps_up & seems_common(*one);
    }

    /* Returns whether the tables covered any draw. */
    __device__ __forceinline__ bool look_up(mutation *one, const philox_block &block) const
    {
        const uint32_t done_before = (one->time - one->birth) % BLOCK_WORDS;
        const uint32_t first_time = one->time - done_before;
        const uint32_t words_left = plan.end - first_time;
        uint32_t done = done_before;
        UNROLL
        for (uint32_t word_index = 0; word_index < BLOCK_WORDS; word_index++) {
            const rare_table &table = tables[row_of(first_time + done) * rare_table_stride(&plan)];
            const bool is_due = (done == word_index) & (word_index < words_left);
            done =
                look_up_rare(table, block.word[word_index], is_due, &one->copies[0]) ? word_index + 1 : done;
        }
        one->time = first_time + done;
        return done != done_before;
    }

    /* Returns whether it stopped because the mutation is common. */
    __device__ __forceinline__ bool compute_rare(mutation *one, const philox_block &block) const
    {
        const uint32_t first_time = one->time - (one->time - one->birth) % BLOCK_WORDS;
        for (; one->time - first_time < BLOCK_WORDS && one->time < plan.end; one->time++) {
            if (fate_now(*one) != SEGREGATING) {
                return false;
            }
            if (VARIANT != GENERAL && seems_common(*one)) {
                return true;
            }
            const drift_binomial draw = binomial_of(*one);
            if (VARIANT == GENERAL && draw.variance >= COMMON_VARIANCE) {
                return true;
            }
            one->copies[0] =
                binomial_rare(draw.chromosomes, draw.chance, word_of(block, one->time - first_time));
        }
        return false;
    }

    /* The tables serve nearly every draw, without a branch. Returns whether the mutation is to join the
     * common ones. */
    __device__ __forceinline__ bool run_rare(mutation *one) const
    {
        const philox_block block = drift_block(&plan, 1, one, 0);
        const bool has_moved = (VARIANT != GENERAL || tables != nullptr) && look_up(one, block);
        return (!has_moved && compute_rare(one, block)) | seems_common(*one);
    }
};

template <variant VARIANT, bool SELECTS>
__global__ __launch_bounds__(SPAN_THREADS,
                             MIN_BLOCKS) void simulate_one_deme(const __grid_constant__ span plan,
                                                                int chunk_size, const rare_table *tables)
{
    constexpr bool HAS_OWN_SELECTION = VARIANT == GENERAL && SELECTS;
    __shared__ normal_piece normals[NORMAL_PIECES];
    __shared__ rare_table constant_table;
    __shared__ queue_memory<HAS_OWN_SELECTION> queues[SPAN_WARPS][2];
    stepper<VARIANT, SELECTS> steps{plan, normals, VARIANT == FP32_CONSTANT ? &constant_table : tables};
    if (VARIANT == FP32_CONSTANT) {
        if (threadIdx.x < TABLE_ROWS) {
            memcpy(constant_table.steps[threadIdx.x], tables->steps[threadIdx.x], sizeof tables->steps[0]);
        }
        steps.constant_size = *plan.fp32_sizes;
        steps.constant_forces = *plan.fp32_force_rows;
    }
    load_normals(normals, plan);

    auto &own_queues = queues[uniform_warp_index()];
    queue<HAS_OWN_SELECTION> rare{own_queues[0]};
    queue<HAS_OWN_SELECTION> common{own_queues[1]};
    work_queue work{chunk_size};

    /* All lanes call. */
    const auto put_back = [&](const mutation &one, bool is_active, bool is_common) {
        const fate state = steps.fate_now(one);
        const bool continues = is_active & (state == SEGREGATING) & (one.time < plan.end);
        if (is_active & !continues) {
            work.retire<1>(plan, state, one);
        }
        rare.push(one, continues & !is_common);
        common.push(one, continues & is_common);
    };
    while (!work.exhausted || rare.length + common.length > 0) {
        mutation one;
        if (common.length >= WARP_LANES || (work.exhausted && rare.length == 0)) {
            const bool is_active = common.pop(&one);
            steps.find_dominance(&one);
            const bool is_common = steps.run_common(&one, is_active);
            put_back(one, is_active, is_common);
        } else {
            /* An idle lane has a lost mutation. */
            one.index = 0;
            one.birth = one.time = plan.start;
            one.copies[0] = 0;
            one.selection = 0;
            const bool from_queue = rare.length >= WARP_LANES || work.exhausted;
            const bool is_active = from_queue ? rare.pop(&one) : work.fetch<1>(plan, &one);
            steps.find_dominance(&one);
            const bool is_common = steps.run_rare(&one);
            put_back(one, is_active, is_common);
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
    return rare_table_stride(plan) == 0 ? FP32_CONSTANT : FP32;
}

} // namespace

void population_run_one_deme(device_stream *stream, const span *plan)
{
    static void (*const KERNELS[][2])(span, int, const rare_table *) = {
        {simulate_one_deme<GENERAL, false>, simulate_one_deme<GENERAL, true>},
        {simulate_one_deme<FP32, false>, simulate_one_deme<FP32, true>},
        {simulate_one_deme<FP32_CONSTANT, false>, simulate_one_deme<FP32_CONSTANT, true>},
    };
    rare_table *const tables = plan->effect_count == 0 ? rare_tables_build(stream, plan) : nullptr;
    if (plan->effect_count == 0 && tables == nullptr) {
        return;
    }
    trace_launch(VARIANT_NAMES[variant_of(plan)]);
    launch_span(stream, plan, KERNELS[variant_of(plan)][plan->selects], (const rare_table *)tables);
    device_release(stream, tables);
}
