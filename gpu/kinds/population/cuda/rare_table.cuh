/*
 * Lookup tables for the draws of rare mutations. Without a DFE, all mutations that are only in one deme, with
 * the same copies in the same generation, draw from the same distribution. binomial_rare is monotone in its
 * random word, so the distribution can be stored as the thresholds at which the draw steps down, and searched
 * by bisection.
 *
 * Invariant: the thresholds are found by calling binomial_rare itself, so a lookup gives exactly its draw.
 */
#pragma once

#include "gpu/kinds/population/cuda/work_queue.cuh"

/* Row k is for k copies. Row 0, and the last, for 9 or more, cover no word, so those draws are computed. */
constexpr int TABLE_ROWS = 10;
constexpr int TABLE_THRESHOLDS = 16;
constexpr int MIGRANT_THRESHOLD = TABLE_THRESHOLDS;

/*
 * For one generation and deme. A draw is the number of thresholds above its word. A word at or below the last
 * is not covered. After them comes the word above which every other deme surely draws no copy, which also
 * pads the rows against bank conflicts.
 */
struct rare_table {
    uint32_t steps[TABLE_ROWS][TABLE_THRESHOLDS + 1];
};

/* Tables are laid out like the span's sizes, and their stride too is 0 where all rows are alike. */
PORTABLE uint32_t rare_table_stride(const span *plan)
{
    return plan->size_stride | plan->force_stride;
}

PORTABLE uint32_t rare_table_count(const span *plan)
{
    return (plan->end - plan->start) * rare_table_stride(plan) + (uint32_t)plan->width;
}

/* NULL if there is no memory. The caller releases them. */
rare_table *rare_tables_build(device_stream *stream, const span *plan);

static __device__ __forceinline__ unsigned table_row_of(int32_t copies)
{
    return min((unsigned)copies, TABLE_ROWS - 1U);
}

/* Whether no other deme gains a copy, where `word` is the least of theirs. */
static __device__ __forceinline__ bool stays_private(const rare_table &table, int32_t copies, uint32_t word)
{
    return word > table.steps[table_row_of(copies)][MIGRANT_THRESHOLD];
}

/* From the plain form, nvcc makes an addition and a move. */
static __device__ __forceinline__ unsigned add_if_greater(unsigned sum, unsigned term, uint32_t one,
                                                          uint32_t other)
{
#ifdef __CUDA_ARCH__
    asm("{ .reg .pred is; setp.gt.u32 is, %2, %3; @is add.u32 %0, %0, %1; }"
        : "+r"(sum)
        : "r"(term), "r"(one), "r"(other));
    return sum;
#else
    return one > other ? sum + term : sum;
#endif
}

/* Returns whether a draw is due and the table covers it, and if so makes it. */
static __device__ __forceinline__ bool look_up_rare(const rare_table &table, uint32_t word, bool is_due,
                                                    int32_t *copies)
{
    /* Offsets are in bytes, since nvcc would otherwise scale the index at every probe. */
    constexpr unsigned STEP = sizeof(uint32_t);
    const auto step_at = [&table](unsigned offset, unsigned beyond) {
        return *reinterpret_cast<const uint32_t *>(reinterpret_cast<const char *>(&table) + offset + beyond);
    };
    const unsigned first = table_row_of(*copies) * (unsigned)sizeof table.steps[0];
    unsigned reached = first;
    UNROLL
    for (unsigned stride = TABLE_THRESHOLDS / 2 * STEP; stride >= STEP; stride /= 2) {
        reached = add_if_greater(reached, stride, step_at(reached, stride - STEP), word);
    }
    const bool moves = is_due & (word > step_at(first, (TABLE_THRESHOLDS - 1) * STEP));
    *copies = moves ? (int32_t)((reached - first) / STEP) : *copies;
    return moves;
}
