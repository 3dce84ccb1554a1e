/*
 * Transposes a grid. The steppers vectorise along rows and every rule is symmetric about the diagonal, so a
 * narrow grid is advanced transposed.
 */
#pragma once

#include "gpu/kinds/life/ops/grid.h"

/* A tile is 64 x 64 bits of one plane. */
PORTABLE int64_t life_tile_count(const life_grid *grid)
{
    return life_row_words(grid) * divide_up(grid->height, 64) * grid->planes;
}

/* Swaps the two quarters off the diagonal, then those of each quarter, and so on. */
PORTABLE void transpose_bits(uint64_t rows[64])
{
    UNROLL_ON_GPU
    for (int level = 5; level >= 0; level--) {
        const int half = 1 << level;
        const uint64_t left_halves = UINT64_MAX / ((UINT64_C(1) << half) + 1);
        UNROLL_ON_GPU
        for (int pair = 0; pair < 32; pair++) {
            const int upper = pair + (pair & -half);
            const uint64_t changed = (rows[upper] >> half ^ rows[upper + half]) & left_halves;
            rows[upper] ^= changed << half;
            rows[upper + half] ^= changed;
        }
    }
}

PORTABLE void life_transpose_tile(const life_grid *from, const life_grid *to, int64_t number)
{
    const int64_t across = number % life_row_words(from);
    const int64_t down = number / life_row_words(from) % life_row_words(to);
    const int plane = (int)(number / life_row_words(from) / life_row_words(to));
    uint64_t rows[64];
    UNROLL_ON_GPU
    for (int k = 0; k < 64; k++) {
        rows[k] = 64 * down + k < from->height ? life_grid_row(from, 64 * down + k, plane)[across] : 0;
    }
    transpose_bits(rows);
    UNROLL_ON_GPU
    for (int k = 0; k < 64; k++) {
        if (64 * across + k < to->height) {
            life_grid_row(to, 64 * across + k, plane)[down] = rows[k];
        }
    }
}
