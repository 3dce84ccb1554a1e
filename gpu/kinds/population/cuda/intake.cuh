/*
 * How a warp of demes.cu takes in mutations. It fetches one for every lane at once, and keeps them in shared
 * memory until lanes fall idle.
 *
 * Three newborns in four are lost within a few generations, without ever leaving their deme. So each is first
 * advanced by the tables of rare_table.cuh, for as long as those cover it, at a fifth of the usual cost.
 */
#pragma once

#include "gpu/kinds/population/cuda/rare_table.cuh"

/* After so many, too few lanes are left for the tables to gain anything. */
constexpr uint32_t NEWBORN_GENERATIONS = 6;

/* A mutation, but for its copies. */
struct __align__(8) mutation_header
{
    uint32_t index;
    uint32_t birth;
    uint32_t time;
    int dominance_piece;
    double selection;
};

template <int WIDTH> struct intake_memory {
    mutation_header headers[WARP_LANES];
    int32_t copies[WIDTH][WARP_LANES];
};

template <int WIDTH>
static __device__ __forceinline__ void advance_newborn(const span &plan, const rare_table *tables,
                                                       mutation *one)
{
    const int slots = slots_of(&plan, WIDTH);
    int home = 0;
    for (int slot = 1; slot < slots; slot++) {
        home = one->copies[slot] > 0 ? slot : home;
    }
    int32_t copies = 1;
    bool moves = true;
    for (uint32_t serial = 0; moves && serial < NEWBORN_GENERATIONS / generations_per_block(WIDTH);
         serial++) {
        philox_block own = {};
        uint32_t least_word = UINT32_MAX; /* of the whole block, which is quicker and only more cautious */
        for (int first = 0; first < slots; first += BLOCK_WORDS) {
            const philox_block block =
                random_block(&plan.keys, drift_purpose(WIDTH), one->index, one->birth, serial, first);
            own = first == 0 || first <= home ? block : own;
            for (const uint32_t word : block.word) {
                least_word = min(least_word, word);
            }
        }
        UNROLL
        for (uint32_t turn = 0; turn < generations_per_block(WIDTH); turn++) {
            const rare_table &table = tables[(one->time - plan.start) * rare_table_stride(&plan) + home];
            const bool is_due = moves & (one->time < plan.end) & stays_private(table, copies, least_word);
            moves = look_up_rare(table, word_of(own, turn * WIDTH + home % BLOCK_WORDS), is_due, &copies);
            one->time += moves;
        }
    }
    for (int slot = 0; slot < slots; slot++) {
        one->copies[slot] = slot == home ? copies : 0;
    }
}

template <int WIDTH> struct intake {
    const span &plan;
    const rare_table *tables; /* or NULL */
    work_queue &work;
    intake_memory<WIDTH> &memory;
    int waiting = 0;

    __device__ __forceinline__ bool has_more() const
    {
        return waiting > 0 || !work.exhausted;
    }

    /* Returns whether the mutation has generations to go. If not, it is retired. */
    __device__ __forceinline__ bool admit(mutation *one) const
    {
        skip_if_settled(&plan, WIDTH, one);
        if (tables != nullptr && one->birth > plan.start) {
            advance_newborn<WIDTH>(plan, tables, one);
        }
        const fate state = fate_of(&plan, WIDTH, sizes_at(&plan, one->time), one);
        const bool continues = state == SEGREGATING && one->time < plan.end;
        if (!continues) {
            work.retire<WIDTH>(plan, state, *one);
        }
        return continues;
    }

    __device__ __forceinline__ void refill()
    {
        mutation one;
        const bool waits = work.fetch<WIDTH>(plan, &one) && admit(&one);
        const unsigned waiting_lanes = __ballot_sync(ALL_LANES, waits);
        __syncwarp();
        if (waits) {
            const int place = rank_among(waiting_lanes);
            memory.headers[place] = {one.index, one.birth, one.time,
                                     dominance_piece_of(&plan.dominance, one.selection), one.selection};
            for (int slot = 0; slot < slots_of(&plan, WIDTH); slot++) {
                memory.copies[slot][place] = one.copies[slot];
            }
        }
        __syncwarp();
        waiting = count_lanes(waiting_lanes);
    }

    /* All lanes call. Returns whether this one, if it is `idle`, has been given a mutation. */
    __device__ __forceinline__ bool take(bool idle, mutation_header *header, int32_t (*copies)[WARP_LANES])
    {
        if (waiting == 0) {
            refill();
        }
        const unsigned idle_lanes = __ballot_sync(ALL_LANES, idle);
        const int place = waiting - 1 - rank_among(idle_lanes);
        const bool given = idle && place >= 0;
        if (given) {
            *header = memory.headers[place];
            for (int slot = 0; slot < slots_of(&plan, WIDTH); slot++) {
                copies[slot][lane_index()] = memory.copies[slot][place];
            }
        }
        waiting = max(waiting - count_lanes(idle_lanes), 0);
        return given;
    }
};
