/* The pixels of final.png and animation.gif. */
#pragma once

#include "gpu/kinds/life/ops/grid.h"

/* One byte a pixel, row by row: the mean brightness of the cells under it, from 0 to 255. */
typedef struct {
    uint8_t *pixels;
    int64_t width;
    int64_t height;
    int states;
    life_box view; /* the cells that it shows; those outside the grid are dead */
} life_picture;

/*
 * The brightness of a live cell. A dying one has 3 for each generation that it has left: at most 3/5 of this.
 */
PORTABLE int64_t life_live_brightness(int states)
{
    return 5 * greater(states - 2, 1);
}

PORTABLE int64_t life_brightness(const life_grid *grid, int states, int64_t y, int64_t index,
                                 uint64_t covered)
{
    uint64_t dying = 0;
    int64_t sum_of_states = 0;
    for (int plane = 1; plane < grid->planes; plane++) {
        const uint64_t bits = life_grid_row(grid, y, plane)[index] & covered;
        dying |= bits;
        sum_of_states += (int64_t)count_bits(bits) << plane;
    }
    const uint64_t odd = life_grid_row(grid, y, 0)[index] & covered;
    const int64_t left = (int64_t)states * count_bits(dying) - sum_of_states - count_bits(odd & dying);
    return life_live_brightness(states) * count_bits(odd & ~dying) + 3 * left;
}

/* The first cell under a pixel. The product is below 2^45, so the quicker division of doubles is exact. */
PORTABLE int64_t life_cell_under(int64_t pixel, int64_t cells, int64_t pixels)
{
    return (int64_t)((double)(pixel * cells) / (double)pixels);
}

typedef struct {
    int64_t first;
    int64_t end;
} life_span;

/* Along one axis of a view that begins at `start`. There is always at least one. */
PORTABLE life_span life_cells_under(int64_t pixel, int64_t start, int64_t cells, int64_t pixels)
{
    const int64_t first = life_cell_under(pixel, cells, pixels);
    const life_span span = {start + first,
                            start + greater(first + 1, life_cell_under(pixel + 1, cells, pixels))};
    return span;
}

/* Rounded up, so that a lone glider stays visible on a large grid. */
PORTABLE uint8_t life_pixel(const life_grid *grid, const life_picture *picture, int64_t column, int64_t row)
{
    const life_span columns =
        life_cells_under(column, picture->view.left, picture->view.width, picture->width);
    const life_span rows = life_cells_under(row, picture->view.top, picture->view.height, picture->height);
    const int64_t left = greater(columns.first, 0);
    const int64_t right = lesser(columns.end, grid->width);

    int64_t brightness = 0;
    for (int64_t y = greater(rows.first, 0); y < lesser(rows.end, grid->height) && left < right; y++) {
        for (int64_t index = left / 64; 64 * index < right; index++) {
            const uint64_t covered = low_bits(right - 64 * index) & ~low_bits(left - 64 * index);
            brightness += life_brightness(grid, picture->states, y, index, covered);
        }
    }
    if (brightness == 0) {
        return 0;
    }
    /* A view of the plane can be far larger than any grid, so these are divided one by one. */
    const int64_t in_a_row = divide_up(255 * brightness, rows.end - rows.first);
    return (uint8_t)divide_up(in_a_row,
                              life_live_brightness(picture->states) * (columns.end - columns.first));
}
