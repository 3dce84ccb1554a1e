/*
 * Most mutations are private to one deme, and in most generations send no migrant. Such a generation needs a
 * single draw, by the tables of rare_table.cuh or else the common one, and a comparison which shows that
 * every other deme draws 0. A mutation stops here at the first generation that needs more.
 */
#pragma once

#include "gpu/kinds/population/cuda/rare_table.cuh"
#include "gpu/kinds/population/cuda/waiting_lists.cuh"

/* Three newborns in four are lost within so many. After that, too few lanes would be left. */
constexpr uint32_t NEWBORN_GENERATIONS = 6;

/* By generation of a random block. */
struct private_words {
    uint32_t own[2];
    uint32_t least_of_others[2];
};

template <int WIDTH>
static __device__ __forceinline__ private_words words_of(const span &plan, const private_mutation &one,
                                                         uint32_t serial)
{
    private_words words = {{0, 0}, {UINT32_MAX, UINT32_MAX}};
    for (int first = 0; first < slots_of(&plan, WIDTH); first += BLOCK_WORDS) {
        const philox_block block =
            random_block(&plan.keys, drift_purpose(WIDTH), one.index, one.birth, serial, first);
        UNROLL
        for (int i = 0; i < BLOCK_WORDS; i++) {
            const int turn = WIDTH == 2 ? i / 2 : 0;
            const int slot = first + i - turn * WIDTH;
            const bool is_other = slot != one.home && slot < slots_of(&plan, WIDTH);
            words.own[turn] = slot == one.home ? block.word[i] : words.own[turn];
            words.least_of_others[turn] =
                min(words.least_of_others[turn], is_other ? block.word[i] : UINT32_MAX);
        }
    }
    return words;
}

static __device__ __forceinline__ const rare_table &table_for(const span &plan, const rare_table *tables,
                                                              const private_mutation &one)
{
    return tables[(one.time - plan.start) * rare_table_stride(&plan) + one.home];
}

/* By the tables alone, and so under any selection. */
template <int WIDTH>
static __device__ __forceinline__ void advance_newborn(const span &plan, const rare_table *tables,
                                                       private_mutation *one)
{
    bool moves = true;
    for (uint32_t serial = 0; moves && serial < NEWBORN_GENERATIONS / generations_per_block(WIDTH);
         serial++) {
        const private_words words = words_of<WIDTH>(plan, *one, serial);
        UNROLL
        for (uint32_t turn = 0; turn < generations_per_block(WIDTH); turn++) {
            const rare_table &table = table_for(plan, tables, *one);
            const bool is_due = moves & (one->time < plan.end) &
                                (words.least_of_others[turn] > migrant_threshold(table, one->copies));
            moves = look_up_rare(table, words.own[turn], is_due, &one->copies);
            one->time += moves;
        }
    }
}

/* What a lane looks up by its mutation's home. Constant memory would serve one deme at a time. */
struct __align__(16) home_parameters
{
    weak_forces forces;
    double staying_share;
};

/* For a span that is neutral or has steady weak forces. */
template <int WIDTH> struct private_lanes {
    const span &plan;
    const normal_piece *normals;
    const rare_table *tables;
    const home_parameters *homes;
    private_mutation own;
    bool is_busy = false;
    bool has_stopped = false; /* and still holds its mutation */

    /* Weak selection changes a migrant's chance by under 1% either way, so one copy's threshold scales. */
    __device__ __forceinline__ bool sends_no_migrant(const rare_table &table, uint32_t least_word) const
    {
        const float for_one_copy = fmaf((float)migrant_threshold(table, 1), 1.03F, 2);
        return (float)least_word > (float)own.copies * for_one_copy;
    }

    /* Returns whether the generation was due and could be made here. */
    __device__ __forceinline__ bool step_generation(uint32_t word, uint32_t least_of_others, bool is_due)
    {
        const rare_table &table = table_for(plan, tables, own);
        const deme_size size = sizes_at(&plan, own.time)[own.home];
        double chance = homes[own.home].staying_share * (own.copies * size.per_parent);
        if (plan.selects) {
            chance = after_weak_selection(chance, homes[own.home].forces);
        }
        const float variance = binomial_variance(size.chromosomes, chance);
        int32_t drawn = binomial_common(size.chromosomes, chance, variance, normal_of(normals, word));
        bool moves = is_due & (own.time < plan.end) & sends_no_migrant(table, least_of_others);
        if (moves & (variance < COMMON_VARIANCE)) {
            drawn = own.copies;
            moves = look_up_rare(table, word, true, &drawn);
        }
        own.copies = moves ? drawn : own.copies;
        own.time += moves;
        return moves;
    }

    /* Uses up the current random block. A lost mutation is retired at once. */
    __device__ __forceinline__ void advance(work_queue &work)
    {
        const uint32_t age = own.time - own.birth;
        const private_words words = words_of<WIDTH>(plan, own, age / generations_per_block(WIDTH));
        bool moves = is_busy;
        UNROLL
        for (uint32_t turn = 0; turn < generations_per_block(WIDTH); turn++) {
            const bool is_past = turn < age % generations_per_block(WIDTH);
            moves &=
                step_generation(words.own[turn], words.least_of_others[turn], moves & !is_past) | is_past;
        }
        const bool is_lost = own.copies == 0;
        work.steps += is_busy & is_lost ? own.time : 0;
        has_stopped |= is_busy & !moves & !is_lost;
        is_busy = moves & !is_lost;
    }

    /* Returns whether this lane had a mutation to give back. */
    __device__ __forceinline__ bool release(mutation *one)
    {
        const bool had_stopped = has_stopped;
        expand_private<WIDTH>(plan, own, one);
        has_stopped = false;
        return had_stopped;
    }

    __device__ __forceinline__ void take(warp_stack &waiting, const waiting_memory<WIDTH> &memory)
    {
        const int place = waiting.pop(!is_busy);
        if (place >= 0) {
            own = memory.private_ones[place];
            is_busy = true;
        }
    }
};
