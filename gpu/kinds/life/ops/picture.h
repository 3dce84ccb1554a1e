/* The pixels of final.png. */
#pragma once

#include "gpu/kinds/life/ops/grid.h"

/* One byte a pixel, row by row: the mean brightness of the cells under it, from 0 to 255. */
typedef struct {
    uint8_t *pixels;
    int64_t width;
    int64_t height;
    int states;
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

/* Rounded up, so that a lone glider stays visible on a large grid. */
PORTABLE uint8_t life_pixel(const life_grid *grid, const life_picture *picture, int64_t column, int64_t row)
{
    const int64_t left = life_cell_under(column, grid->width, picture->width);
    const int64_t top = life_cell_under(row, grid->height, picture->height);
    const int64_t right = greater(left + 1, life_cell_under(column + 1, grid->width, picture->width));
    const int64_t bottom = greater(top + 1, life_cell_under(row + 1, grid->height, picture->height));

    int64_t brightness = 0;
    for (int64_t y = top; y < bottom; y++) {
        for (int64_t index = left / 64; 64 * index < right; index++) {
            const uint64_t covered = low_bits(right - 64 * index) & ~low_bits(left - 64 * index);
            brightness += life_brightness(grid, picture->states, y, index, covered);
        }
    }
    const int64_t max_brightness = life_live_brightness(picture->states) * (right - left) * (bottom - top);
    return brightness == 0 ? 0 : (uint8_t)divide_up(255 * brightness, max_brightness);
}
