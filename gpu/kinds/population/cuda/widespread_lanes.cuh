/*
 * Lanes that can advance any mutation, in all the demes. It is usually rare in one while common in another,
 * so every lane makes the common draw in every deme. The rare draws that are not plainly 0 are pooled over
 * the warp's lanes and demes, and made together.
 */
#pragma once

#include "gpu/kinds/population/cuda/waiting_lists.cuh"
#include "gpu/kinds/population/ops/step.h"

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

template <int WIDTH> struct widespread_memory {
    int32_t copies[WIDTH + 1][WARP_LANES]; /* the last row takes what idle lanes draw */
    rare_draw rare[(GROUP_SLOTS<WIDTH> + (WIDTH > BLOCK_WORDS)) * WARP_LANES];
};

template <int WIDTH> struct widespread_lanes {
    const span &plan;
    const normal_piece *normals;
    widespread_memory<WIDTH> &memory;
    mutation_header own;
    bool is_busy = false;
    bool has_stopped = false; /* and still holds its mutation */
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

    /* All lanes call, and use up their current random blocks. One stops too if its mutation has become
     * private. */
    __device__ __forceinline__ void advance(int32_t max_private_copies)
    {
        philox_block words = block_for(0);
        bool goes_on = is_busy;
        UNROLL
        for (uint32_t turn = 0; turn < generations_per_block(WIDTH); turn++) {
            double parents[WIDTH];
            const deme_size *const sizes = sizes_at(&plan, own.time);
            goes_on &= find_frequencies(sizes, parents) & (own.time < plan.end);
            const bool is_due = (own.time - own.birth) % generations_per_block(WIDTH) == turn;
            step_generation(sizes, parents, words, goes_on & is_due);
            words = {{words.word[2], words.word[3]}};
        }
        goes_on &= own.time < plan.end;
        if (max_private_copies > 0) {
            goes_on &= !is_private<WIDTH>(plan, max_private_copies,
                                          [this](int slot) { return memory.copies[slot][lane]; });
        }
        has_stopped |= is_busy & !goes_on;
        is_busy = goes_on;
    }

    /* Returns whether this lane had a mutation to give back. */
    __device__ __forceinline__ bool release(mutation *one)
    {
        const bool had_stopped = has_stopped;
        one->index = own.index;
        one->birth = own.birth;
        one->time = own.time;
        one->selection = own.selection;
        for (int slot = 0; slot < slots_of(&plan, WIDTH); slot++) {
            one->copies[slot] = memory.copies[slot][lane];
        }
        has_stopped = false;
        return had_stopped;
    }

    __device__ __forceinline__ void take(warp_stack &waiting, const waiting_memory<WIDTH> &from)
    {
        const int place = waiting.pop(!is_busy);
        if (place >= 0) {
            own = from.headers[place];
            for (int slot = 0; slot < slots_of(&plan, WIDTH); slot++) {
                memory.copies[slot][lane] = from.copies[slot][place];
            }
            is_busy = true;
        }
    }
};
