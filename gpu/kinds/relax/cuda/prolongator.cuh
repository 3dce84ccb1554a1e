/*
 * Interpolates a coarse correction to the fine rows that a thread marches through, with transfer.h's result.
 * It holds the two coarse rows that bracket the fine one, already interpolated along x. The next one's values
 * are loaded a step before they are needed.
 */
#pragma once

#include "gpu/kinds/relax/cuda/march.cuh"
#include "gpu/kinds/relax/ops/transfer.h"

namespace
{

template <block_case CASE> struct prolongator {
    static constexpr int WIDTH = VECTOR_CELLS;
    static constexpr int PREFETCH_ROWS = 2;

    const fused_pass &pass;
    bracket columns[WIDTH] = {};
    cell_vector lower = {};
    cell_vector upper = {};
    real coming[WIDTH][2] = {}; /* the two values for each column */
    int coming_row = 0;         /* which may be past either end of the grid */
    double last_share = -1;

    /* `within` are the thread's columns, or -1 beyond a wall. Its first row is `y`. */
    __device__ void begin(const int (&within)[WIDTH], int y)
    {
        UNROLL
        for (int i = 0; i < WIDTH; i++) {
            columns[i] = within[i] >= 0 ? bracket_of(&pass.level, &pass.transfer, 0, within[i]) : bracket{};
        }
        coming_row = (int)floor(position_of(y));
        load_coming();
        advance();
        advance();
    }

    __device__ double position_of(int y) const
    {
        const bool wraps = CASE != INTERIOR && level_wraps(&pass.level, 1);
        return coarse_position(&pass.transfer, 1, wraps ? wrapped_index(pass.level, 1, y) : y);
    }

    __device__ void load_coming()
    {
        const grid_shape &coarse = pass.transfer.coarse;
        const bool wraps = CASE != INTERIOR && level_wraps(&pass.level, 1);
        const int y =
            wraps ? wrap(coming_row, coarse.cells[1]) : min(max(coming_row, 0), coarse.cells[1] - 1);
        const real *const values = row_of(pass.correction, coarse, y);
        prefetch(row_of(pass.correction, coarse, min(y + PREFETCH_ROWS, coarse.cells[1] - 1)) +
                 columns[0].at[1]);
        UNROLL
        for (int i = 0; i < WIDTH; i++) {
            coming[i][0] = values[columns[i].at[0]];
            coming[i][1] = values[columns[i].at[1]];
        }
    }

    __device__ void advance()
    {
        lower = upper;
        UNROLL
        for (int i = 0; i < WIDTH; i++) {
            upper.at[i] = bracket_blend(&columns[i], coming[i][0], coming[i][1]);
        }
        if (CASE != INTERIOR && (coming_row < 0 || coming_row >= pass.transfer.coarse.cells[1])) {
            upper =
                scaled(coming_row < 0 ? ghost_sign(&pass.level, 1, 0) : ghost_sign(&pass.level, 1, 1), upper);
        }
        coming_row++;
        load_coming();
    }

    /* For each row in turn. The upper coarse row's share grows until a coarse centre has been passed. */
    __device__ cell_vector correction_at(int y)
    {
        const double position = position_of(y);
        const double share = position - floor(position);
        if (share <= last_share) {
            advance();
        }
        last_share = share;
        const bool is_outside = CASE != INTERIOR && level_place(&pass.level, 1, y) == PLACE_OUTSIDE;
        const bracket rows = {{}, {(real)(1 - share), (real)share}};
        cell_vector correction;
        UNROLL
        for (int i = 0; i < WIDTH; i++) {
            correction.at[i] = is_outside ? 0 : bracket_blend(&rows, lower.at[i], upper.at[i]);
        }
        return correction;
    }
};

} // namespace
