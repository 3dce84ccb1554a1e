/* A grid of cells, stored as bit planes. */
#pragma once

#include "protocol/base/portable.h"

enum {
    LIFE_MAX_PLANES = 8
};

/*
 * A row has a plane of `pitch` words for each bit of the states, the lowest first. Cell x is bit x % 64 of
 * word x / 64 in each. Bits past `width` belong to the back end.
 */
typedef struct {
    uint64_t *words;
    int64_t pitch;
    int64_t width;
    int64_t height;
    int planes;
} life_grid;

typedef struct {
    int64_t left;
    int64_t top;
    int64_t width;
    int64_t height;
} life_box;

PORTABLE int64_t life_grid_words(const life_grid *grid)
{
    return grid->pitch * grid->planes * grid->height;
}

PORTABLE uint64_t *life_grid_row(const life_grid *grid, int64_t y, int plane)
{
    return grid->words + (y * grid->planes + plane) * grid->pitch;
}

PORTABLE int64_t life_row_words(const life_grid *grid)
{
    return divide_up(grid->width, 64);
}

PORTABLE uint64_t life_grid_word(const life_grid *grid, int64_t y, int plane, int64_t index)
{
    return life_grid_row(grid, y, plane)[index] & low_bits(grid->width - 64 * index);
}

/* The cells that are not in state 0. */
PORTABLE uint64_t life_occupied_word(const life_grid *grid, int64_t y, int64_t index)
{
    uint64_t occupied = 0;
    for (int plane = 0; plane < grid->planes; plane++) {
        occupied |= life_grid_word(grid, y, plane, index);
    }
    return occupied;
}

PORTABLE int life_grid_cell(const life_grid *grid, int64_t x, int64_t y)
{
    int state = 0;
    for (int plane = 0; plane < grid->planes; plane++) {
        state |= (int)(life_grid_row(grid, y, plane)[x / 64] >> x % 64 & 1) << plane;
    }
    return state;
}

/* Bits to OR into one word of a grid. */
typedef struct {
    int64_t offset; /* among the grid's words */
    uint64_t bits;
} life_patch;
