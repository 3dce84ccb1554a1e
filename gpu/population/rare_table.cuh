/*
 * Without a DFE, every mutation of one deme with the same few copies in the same generation draws from the
 * same law. binomial_rare never rises as its word does, so that law can be stored as the words at which it
 * steps down, found from the function itself. Looking a word up then gives the very same draw, in a fifth
 * of the time.
 */
#pragma once

#include "gpu/population/warp.cuh"

constexpr int TABLED_CLASSES = 8; /* 1 to 8 copies */
constexpr int TABLED_STEPS = 16;

/* The draw is the number of steps that are above the word. */
struct rare_law_table {
    uint4 pivots; /* steps 3, 7, 11 and 15. The table is only for words above the last. */
    uint4 groups[TABLED_STEPS / 4];
};

/* The first word whose draw is at most `step`. */
static __device__ __forceinline__ uint32_t find_step(double trials, double chance, int step)
{
    uint32_t first = 0;
    for (uint32_t last = UINT32_MAX; first < last;) {
        const uint32_t middle = first + (last - first) / 2;
        if (binomial_rare(trials, chance, middle) <= step) {
            last = middle;
        } else {
            first = middle + 1;
        }
    }
    return first;
}

/* A block for each row of the span's tables, and a thread for each class and step. */
static __global__ void tabulate_rare_laws(const __grid_constant__ span plan, rare_law_table *tables)
{
    const int step = (int)(threadIdx.x % TABLED_STEPS);
    const unsigned copies = 1 + threadIdx.x / TABLED_STEPS;
    const deme_size size = plan.sizes[blockIdx.x * plan.size_stride];
    const double frequency = copies * size.per_parent;
    const double chance =
        plan.selects ? after_selection(frequency, plan.forces[blockIdx.x * plan.force_stride], 0) : frequency;
    const bool applies =
        frequency < 1 && chance <= 0.5 && binomial_variance(size.chromosomes, chance) < COMMON_VARIANCE;
    const uint32_t word = applies ? find_step(size.chromosomes, chance, step) : UINT32_MAX;

    rare_law_table *const table = &tables[blockIdx.x * TABLED_CLASSES + copies - 1];
    ((uint32_t *)table->groups)[step] = word;
    if (step % 4 == 3) {
        ((uint32_t *)&table->pivots)[step / 4] = word;
    }
}

static __device__ __forceinline__ int count_above(uint4 steps, uint32_t word)
{
    return (steps.x > word) + (steps.y > word) + (steps.z > word);
}

/* `row` has the tables of one generation. Returns whether they cover this draw, and if so makes it. */
static __device__ __forceinline__ bool look_up_rare(const rare_law_table *row, uint32_t word, int32_t *copies)
{
    if (*copies > TABLED_CLASSES) {
        return false;
    }
    const rare_law_table *const table = &row[*copies - 1];
    const uint4 pivots = __ldg(&table->pivots);
    if (word <= pivots.w) {
        return false;
    }
    const int group = count_above(pivots, word);
    *copies = 4 * group + count_above(__ldg(&table->groups[group]), word);
    return true;
}
