/*
 * Uniform numbers as a pure function of the seed, a stream, the cell and the step. Four cells along x share a
 * Philox block, and take a word each. fp64 takes its lower bits from a second block, so its numbers are those
 * of fp32, made finer.
 */
#pragma once

#include "gpu/device/philox.h"
#include "gpu/grid/real.h"
#include "protocol/grid/box.h"

enum {
    RANDOM_GROUP_CELLS = 4
};

typedef struct {
    real of_cell[RANDOM_GROUP_CELLS]; /* by x % 4 */
} random_group;

/* Groups are counted row by row. There are fewer than 2^40. */
PORTABLE uint64_t random_group_of(grid_shape shape, grid_cell cell)
{
    const uint64_t row = (uint64_t)cell.at[2] * (uint64_t)shape.cells[1] + (uint64_t)cell.at[1];
    const uint32_t groups_in_row = ((uint32_t)shape.cells[0] + RANDOM_GROUP_CELLS - 1) / RANDOM_GROUP_CELLS;
    return row * groups_in_row + (uint32_t)cell.at[0] / RANDOM_GROUP_CELLS;
}

PORTABLE philox_block random_block(const philox_keys *keys, uint32_t stream, uint64_t group, uint64_t step)
{
    return philox_of_words((uint32_t)group, (uint32_t)(group >> 32) | stream << 16, (uint32_t)step,
                           (uint32_t)(step >> 32), keys, PHILOX_ROUNDS);
}

/* Each is in [0, 1). `keys` are philox_keys_of(seed). */
PORTABLE random_group random_numbers(const philox_keys *keys, int stream, uint64_t group, uint64_t step)
{
    const philox_block high = random_block(keys, 2 * (uint32_t)stream, group, step);
#ifndef REAL_IS_SINGLE
    const philox_block low = random_block(keys, 2 * (uint32_t)stream + 1, group, step);
#endif
    random_group numbers;
    UNROLL
    for (int k = 0; k < RANDOM_GROUP_CELLS; k++) {
        numbers.of_cell[k] = (real)(int32_t)(high.word[k] >> 8) * (real)0x1p-24;
#ifndef REAL_IS_SINGLE
        numbers.of_cell[k] += (real)(int32_t)(low.word[k] >> 3) * 0x1p-53;
#endif
    }
    return numbers;
}
