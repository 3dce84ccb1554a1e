/*
 * Larger than Life, at a cost for each cell that does not depend on the range.
 *
 * A window of 32 lanes, of 32 columns each, slides down the grid. Each lane keeps its cells' neighbour
 * counts, two to a word. As in a summed-area table, a row's counts follow from earlier ones and the few cells
 * at the neighbourhood's corners:
 *
 *   square:   count(x, y) = count(x, y-1) + the prefix sum along x of the corners' signed sum
 *   diamond:  count(x, y) = count(x-1, y-1) + count(x+1, y-1) - count(x, y-2) + the corners' signed sum
 *
 * (A diamond is two squares turned by 45 degrees, one on the black cells of a chessboard and one on the
 * white, so it has eight corners.)
 *
 * Invariant: a window treats as dead all cells above its first row, and all whose neighbourhood would leave
 * it. So its counts start from 0, and are exact for that masked grid. They equal the true counts outside the
 * halo, which is the first 2 * range rows and the outer lanes. One half of a word may borrow from the other
 * while terms are added, but a finished count is never negative.
 */
#pragma once

#include "gpu/kinds/life/ops/alive_mask.h"
#include "gpu/kinds/life/ops/compiled_rule.h"

enum {
    LIFE_LANES = 32,
    LIFE_LANE_CELLS = 32,
    LIFE_PAIRS = LIFE_LANE_CELLS / 2,
    LIFE_EACH_HALF = 0x10001
};

/* Word k has the count of column k in its low half, and that of column k + 16 in its high half. */
typedef struct {
    uint32_t pair[LIFE_PAIRS];
} life_counts;

typedef struct {
    life_grid grid;
    life_alive_mask alive_mask;
    life_ltl_rule ltl;
    int states;
    bool torus;
    int band_rows; /* that a window writes */
} life_ltl_pass;

PORTABLE int life_halo_lanes(const life_ltl_rule *ltl)
{
    return (int)divide_up(2 * ltl->range + 1, LIFE_LANE_CELLS);
}

/* A square's prefix sums run only rightwards, so it needs no halo on that side. */
PORTABLE int life_writing_lanes(const life_ltl_rule *ltl)
{
    return LIFE_LANES - (ltl->is_diamond ? 2 : 1) * life_halo_lanes(ltl);
}

PORTABLE int64_t life_windows_across(const life_ltl_pass *pass)
{
    return divide_up(pass->grid.width, (int64_t)life_writing_lanes(&pass->ltl) * LIFE_LANE_CELLS);
}

typedef struct {
    int number; /* in its window */
    int index;  /* of its 32 cells in a row */
    int top;    /* of the rows to write */
    int bottom;
    bool writes;
} life_lane;

PORTABLE life_lane life_lane_of(const life_ltl_pass *pass, int64_t window, int number)
{
    const int writing_lanes = life_writing_lanes(&pass->ltl);
    const int place = number - life_halo_lanes(&pass->ltl);
    life_lane lane;
    lane.number = number;
    lane.index = (int)(window % life_windows_across(pass)) * writing_lanes + place;
    lane.top = (int)(window / life_windows_across(pass)) * pass->band_rows;
    lane.bottom = (int)lesser((int64_t)lane.top + pass->band_rows, pass->grid.height);
    lane.writes =
        place >= 0 && place < writing_lanes && (int64_t)lane.index * LIFE_LANE_CELLS < pass->grid.width;
    return lane;
}

/* A cursor that moves down a column of 32 cells, at a corner's offset from a lane's own. */
typedef struct {
    const life_half_word *words; /* the first of two in row 0 */
    int shift;
    uint32_t seen;   /* masks the columns that the window treats as dead */
    int hidden_rows; /* rows still to come that lie above the window */
    int y;
} life_corner;

PORTABLE life_corner life_corner_at(const life_ltl_pass *pass, const life_lane *lane, int right, int down)
{
    const int range = pass->ltl.range;
    const int in_window = lane->number * LIFE_LANE_CELLS + right;
    const int window_end = pass->ltl.is_diamond ? LIFE_LANES * LIFE_LANE_CELLS - range - 1 : INT32_MAX / 2;
    const int64_t in_row = (int64_t)lane->index * LIFE_LANE_CELLS + right + LIFE_HALO;
    const int64_t row_end = 64 * pass->alive_mask.pitch;
    const int first_y = lane->top - 2 * range + down;

    life_corner corner;
    corner.seen = (uint32_t)(low_bits(lesser(window_end - in_window, row_end - in_row)) &
                             ~low_bits(greater(range + 1 - in_window, -in_row)));
    const int64_t start = (corner.seen != 0 ? in_row : 0) + LIFE_LANE_CELLS;
    corner.words = (const life_half_word *)pass->alive_mask.words + start / LIFE_LANE_CELLS - 1;
    corner.shift = (int)(start % LIFE_LANE_CELLS);
    corner.hidden_rows = range - down;
    corner.y = pass->torus ? wrap(first_y, (int)pass->grid.height) : first_y;
    return corner;
}

/* Returns the cells, and moves down a row. It may read one word before or after the alive mask. */
PORTABLE uint32_t life_corner_read(const life_ltl_pass *pass, life_corner *corner)
{
    const int y = corner->y;
    corner->y = pass->torus && y + 1 == (int)pass->grid.height ? 0 : y + 1;

    /* Branch-free, so that all the corners' loads are in flight together. */
    const bool is_seen = (corner->hidden_rows-- <= 0) & ((unsigned)y < (unsigned)pass->grid.height);
    const life_half_word *const words =
        corner->words + (int64_t)(int)(2 * pass->alive_mask.pitch) * (is_seen ? y : 0);
    return (uint32_t)(((uint64_t)words[1] << 32 | words[0]) >> corner->shift) & (is_seen ? corner->seen : 0);
}

/* The first half are added, and the rest subtracted. */
typedef struct {
    life_corner at[8];
} life_corner_set;

PORTABLE int life_corner_count(bool is_diamond)
{
    return is_diamond ? 8 : 4;
}

PORTABLE life_corner_set life_corners_of(bool is_diamond, const life_ltl_pass *pass, const life_lane *lane)
{
    const int r = pass->ltl.range;
    const int square[8][2] = {{r, r}, {-r - 1, -r - 1}, {-r - 1, r}, {r, -r - 1}};
    const int diamond[8][2] = {{0, r},  {0, r - 1}, {0, -r - 1}, {0, -r - 2},
                               {r, -1}, {-r, -1},   {r + 1, -1}, {-r - 1, -1}};
    life_corner_set corners;
    UNROLL
    for (int k = 0; k < 8; k++) {
        const int *const offset = is_diamond ? diamond[k] : square[k];
        corners.at[k] = life_corner_at(pass, lane, offset[0], offset[1]);
    }
    return corners;
}

typedef struct {
    uint32_t cells[8];
} life_corner_cells;

PORTABLE life_corner_cells life_read_corners(bool is_diamond, const life_ltl_pass *pass,
                                             life_corner_set *corners)
{
    life_corner_cells taken = {{0}};
    UNROLL
    for (int k = 0; k < life_corner_count(is_diamond); k++) {
        taken.cells[k] = life_corner_read(pass, &corners->at[k]);
    }
    return taken;
}

/* The corners' signed sum, in 4-bit fields. To subtract a cell, add its complement and take 1 off later. */
PORTABLE life_counts life_sum_corners(bool is_diamond, const life_corner_cells *taken)
{
    const int added = life_corner_count(is_diamond) / 2;
    uint32_t nibbles[4] = {0};
    UNROLL
    for (int k = 0; k < 2 * added; k++) {
        const uint32_t cells = k < added ? taken->cells[k] : ~taken->cells[k];
        UNROLL
        for (int phase = 0; phase < 4; phase++) {
            nibbles[phase] += cells >> phase & 0x11111111;
        }
    }
    life_counts sum;
    UNROLL
    for (int k = 0; k < LIFE_PAIRS; k++) {
        sum.pair[k] = (nibbles[k % 4] >> k / 4 * 4 & 0xF * LIFE_EACH_HALF) - (uint32_t)added * LIFE_EACH_HALF;
    }
    return sum;
}

PORTABLE int32_t life_low_half(uint32_t pair)
{
    return (int16_t)pair;
}

/* For a square: takes the prefix sum within each half in place, and returns the lane's total. */
PORTABLE int32_t life_prefix_sum(life_counts *sum)
{
    UNROLL
    for (int k = 1; k < LIFE_PAIRS; k++) {
        sum->pair[k] += sum->pair[k - 1];
    }
    const uint32_t totals = sum->pair[LIFE_PAIRS - 1];
    return life_low_half(totals) + life_low_half((totals - (uint32_t)life_low_half(totals)) >> 16);
}

/* `before` is the sum of the totals of the lanes to the left. */
PORTABLE void life_move_square(life_counts *counts, const life_counts *across, int32_t before)
{
    const uint32_t start = (uint32_t)before * LIFE_EACH_HALF + (across->pair[LIFE_PAIRS - 1] << 16);
    UNROLL
    for (int k = 0; k < LIFE_PAIRS; k++) {
        counts->pair[k] += across->pair[k] + start;
    }
}

/* `west` is the last pair of the lane to the left, and `east` the first of the lane to the right. */
PORTABLE life_counts life_move_diamond(const life_counts *counts, const life_counts *older,
                                       const life_counts *sum, uint32_t west, uint32_t east)
{
    const uint32_t before_first = counts->pair[LIFE_PAIRS - 1] << 16 | west >> 16;
    const uint32_t after_last = counts->pair[0] >> 16 | east << 16;
    life_counts next;
    UNROLL
    for (int k = 0; k < LIFE_PAIRS; k++) {
        const uint32_t left = k > 0 ? counts->pair[k - 1] : before_first;
        const uint32_t right = k + 1 < LIFE_PAIRS ? counts->pair[k + 1] : after_last;
        next.pair[k] = left + right - older->pair[k] + sum->pair[k];
    }
    return next;
}

/* The top bit of each half tells whether its count is at least the limit for its cell. */
PORTABLE uint32_t life_at_least(uint32_t counts, uint32_t alive, int if_dead, int if_alive)
{
    return counts + (uint32_t)(0x8000 - if_dead) * LIFE_EACH_HALF + alive * (uint32_t)(if_dead - if_alive);
}

PORTABLE uint32_t life_ltl_next_alive(const life_ltl_rule *ltl, const life_counts *counts, uint32_t alive)
{
    uint32_t next_alive = 0;
    UNROLL
    for (int k = 0; k < LIFE_PAIRS; k++) {
        const uint32_t cells = alive >> k & LIFE_EACH_HALF;
        const uint32_t enough = life_at_least(counts->pair[k], cells, ltl->if_dead.min, ltl->if_alive.min);
        const uint32_t too_many =
            life_at_least(counts->pair[k], cells, ltl->if_dead.max + 1, ltl->if_alive.max + 1);
        next_alive |= (enough & ~too_many & 0x80008000) >> (LIFE_PAIRS - 1 - k);
    }
    return next_alive;
}

/* The caller must have zeroed `state`. */
PORTABLE void life_load_lane(int max_states, const life_ltl_pass *pass, const life_lane *lane, int y,
                             life_word *state)
{
    UNROLL
    for (int plane = 0; plane < life_planes_for(max_states); plane++) {
        if (plane < pass->grid.planes) {
            state[plane] = ((const life_half_word *)life_grid_row(&pass->grid, y, plane))[lane->index];
        }
    }
}

/* Gives a lane's cells in row y their next states. */
PORTABLE void life_update_lane(int max_states, const life_ltl_pass *pass, const life_lane *lane, int y,
                               const life_counts *counts, life_word *state)
{
    const uint32_t alive = (uint32_t)life_alive(max_states, state);
    life_age(max_states, pass->states, state, life_ltl_next_alive(&pass->ltl, counts, alive));
    UNROLL
    for (int plane = 0; plane < life_planes_for(max_states); plane++) {
        if (plane < pass->grid.planes) {
            ((life_half_word *)life_grid_row(&pass->grid, y, plane))[lane->index] = (uint32_t)state[plane];
        }
    }
}
