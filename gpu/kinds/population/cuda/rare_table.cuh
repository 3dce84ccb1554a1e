/*
 * Without a DFE, every mutation of one deme with the same few copies in the same generation draws from the
 * same law. binomial_rare never rises as its word does, so that law can be stored as the words at which it
 * steps down, found from the function itself. Looking a word up then gives the very same draw, and
 * sooner.
 */
#pragma once

#include "gpu/kinds/population/cuda/warp.cuh"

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

/* Returns whether a draw is due and the table covers it, and if so makes it. */
static __device__ __forceinline__ bool look_up_rare(const rare_table &table, uint32_t word, bool is_due,
                                                    int32_t *copies)
{
    /* In bytes, since nvcc would otherwise work out each address anew. */
    constexpr unsigned STEP = sizeof(uint32_t);
    const auto step_at = [&table](unsigned offset) {
        return *reinterpret_cast<const uint32_t *>(reinterpret_cast<const char *>(&table) + offset);
    };
    const unsigned row = (unsigned)*copies - 1;
    const unsigned first = row % TABLED_CLASSES * (unsigned)sizeof table.steps[0];
    unsigned reached = first;
    UNROLL
    for (unsigned stride = TABLED_STEPS / 2 * STEP; stride >= STEP; stride /= 2) {
        reached = opaque(step_at(reached + stride - STEP) > word ? reached + stride : reached);
    }
    const bool moves = is_due & (row < TABLED_CLASSES) & (word > step_at(first + (TABLED_STEPS - 1) * STEP));
    *copies = moves ? (int32_t)((reached - first) / STEP) : *copies;
    return moves;
}
