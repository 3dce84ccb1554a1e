/*
 * Without a DFE, every mutation of one deme with the same few copies in the same generation draws from the
 * same law. binomial_rare never rises as its word does, so that law can be stored as the words at which it
 * steps down, found from the function itself. Looking a word up then gives the very same draw, and
 * sooner.
 */
#pragma once

#include "gpu/population/warp.cuh"

constexpr int TABLED_CLASSES = 8; /* 1 to 8 copies */
constexpr int TABLED_STEPS = 16;

/* One generation's. A draw is the number of steps above its word, which must be above the last. */
struct rare_table {
    uint32_t steps[TABLED_CLASSES][TABLED_STEPS + 1]; /* one more, to spread the classes over memory banks */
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

/* A block for each generation, and a thread for each class and step. */
static __global__ void tabulate_rare_laws(const __grid_constant__ span plan, rare_table *tables)
{
    const int step = (int)(threadIdx.x % TABLED_STEPS);
    const int32_t copies = (int32_t)(1 + threadIdx.x / TABLED_STEPS);
    const uint32_t row = blockIdx.x;
    const lone_law law = lone_law_of(&plan, plan.selects, row, copies, 0);
    const float variance =
        plan.is_mild ? mild_law_at(&plan, plan.selects, row, (float)copies).variance : law.variance;
    const bool applies = law.frequency < 1 && law.chance <= 0.5 && variance < COMMON_VARIANCE;
    tables[row].steps[copies - 1][step] = applies ? find_step(law.chromosomes, law.chance, step) : UINT32_MAX;
}

/* Returns whether the table covers this draw, and if so makes it. */
static __device__ __forceinline__ bool look_up_rare(const rare_table &table, uint32_t word, int32_t *copies)
{
    const uint32_t *const steps = table.steps[min(*copies, TABLED_CLASSES) - 1];
    int count = 0;
    UNROLL
    for (int stride = TABLED_STEPS / 2; stride > 0; stride /= 2) {
        if (steps[count + stride - 1] > word) {
            count += stride;
        }
    }
    const bool is_covered = (*copies <= TABLED_CLASSES) & (word > steps[TABLED_STEPS - 1]);
    *copies = is_covered ? count : *copies;
    return is_covered;
}
