/*
 * Lookup tables for the draws of rare mutations. With one deme and no DFE, all mutations with the same copies
 * in the same generation draw from the same distribution. binomial_rare is monotone in its random word, so
 * the distribution can be stored as the thresholds at which the draw steps down, and searched by bisection.
 *
 * Invariant: the thresholds are found by calling binomial_rare itself, so a lookup gives exactly its draw.
 */
#pragma once

#include "gpu/kinds/population/cuda/work_queue.cuh"

constexpr int TABLE_CLASSES = 8; /* 1 to 8 copies */
constexpr int TABLE_THRESHOLDS = 16;

/*
 * For one generation. A draw is the number of thresholds above its word. A word below the last is not
 * covered.
 */
struct rare_table {
    uint32_t steps[TABLE_CLASSES][TABLE_THRESHOLDS + 1]; /* padded against bank conflicts */
};

/* The first word whose draw is at most `step`. */
static __device__ __forceinline__ uint32_t find_threshold(double trials, double chance, int step)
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

/* A block for each generation, and a thread for each class and threshold. */
static __global__ void build_rare_tables(const __grid_constant__ span plan, rare_table *tables)
{
    const int step = (int)(threadIdx.x % TABLE_THRESHOLDS);
    const int32_t copies = (int32_t)(1 + threadIdx.x / TABLE_THRESHOLDS);
    const uint32_t row = blockIdx.x;
    const drift_binomial draw = drift_binomial_of(&plan, plan.selects, row, copies, nullptr);
    const float variance =
        plan.uses_fp32 ? fp32_moments_at(&plan, plan.selects, row, (float)copies).variance : draw.variance;
    const bool applies = draw.frequency < 1 && draw.chance <= 0.5 && variance < COMMON_VARIANCE;
    tables[row].steps[copies - 1][step] =
        applies ? find_threshold(draw.chromosomes, draw.chance, step) : UINT32_MAX;
}

/* Returns whether a draw is due and the table covers it, and if so makes it. */
static __device__ __forceinline__ bool look_up_rare(const rare_table &table, uint32_t word, bool is_due,
                                                    int32_t *copies)
{
    /* Offsets are in bytes, since nvcc would otherwise scale the index at every probe. */
    constexpr unsigned STEP = sizeof(uint32_t);
    const auto step_at = [&table](unsigned offset) {
        return *reinterpret_cast<const uint32_t *>(reinterpret_cast<const char *>(&table) + offset);
    };
    const unsigned row = (unsigned)*copies - 1;
    const unsigned first = row % TABLE_CLASSES * (unsigned)sizeof table.steps[0];
    unsigned reached = first;
    UNROLL
    for (unsigned stride = TABLE_THRESHOLDS / 2 * STEP; stride >= STEP; stride /= 2) {
        reached = opaque(step_at(reached + stride - STEP) > word ? reached + stride : reached);
    }
    const bool moves =
        is_due & (row < TABLE_CLASSES) & (word > step_at(first + (TABLE_THRESHOLDS - 1) * STEP));
    *copies = moves ? (int32_t)((reached - first) / STEP) : *copies;
    return moves;
}
