/* A lane's 32 columns in each of a few rows, read from the stored grid into registers. */
#pragma once

#include "gpu/kinds/life/nvrtc/rules.cuh"
#include "gpu/kinds/life/ops/alive_mask.h"

template <int ROWS> struct lane_cells {
    life_word state[ROWS][LIFE_MAX_PLANES];
    life_word within[ROWS]; /* which are cells of the grid */
};

/* From any place, within the grid or not. `cells` must be zeroed. */
template <int MAX_STATES, int ROWS>
__device__ void read_cells(lane_cells<ROWS> &cells, const life_grid &grid, bool torus, int64_t x, int top)
{
    const int planes = life_planes_for(MAX_STATES);
    const int height = (int)grid.height;
    const int first_y = torus ? wrap(top, height) : top;
    life_segment_cursor cursor = life_first_segment(&grid, torus, x);
    for (life_segment segment = life_next_segment(&grid, torus, &cursor); segment.mask != 0;
         segment = life_next_segment(&grid, torus, &cursor)) {
        int y = first_y;
#pragma unroll
        for (int row = 0; row < ROWS; row++) {
            const bool is_within = (unsigned)y < (unsigned)height;
            const life_word mask = is_within ? segment.mask : 0;
            const life_word *const words =
                (life_word *)life_grid_row(&grid, is_within ? y : 0, 0) + segment.index;
            cells.within[row] |= mask;
#pragma unroll
            for (int plane = 0; plane < planes; plane++) {
                const life_word word = planes <= 2 || plane < grid.planes ? words[2 * grid.pitch * plane] : 0;
                cells.state[row][plane] |= life_rotate(word, segment.rotation) & mask;
            }
            y = torus && y + 1 == height ? 0 : y + 1;
        }
    }
}
