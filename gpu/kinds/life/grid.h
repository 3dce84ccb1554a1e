/* A grid of cells stored bit by bit, and what both back ends compute from it besides generations. */
#pragma once

#include "gpu/device/philox.h"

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

static inline int64_t life_grid_words(const life_grid *grid)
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

/* Cells to bring to life, or bits of their states to set. */
typedef struct {
    int64_t offset; /* among the grid's words */
    uint64_t bits;
} life_dab;

typedef struct {
    uint64_t seed;
    uint64_t threshold; /* a cell lives when its random word is below this: 0 to 2^32 */
} life_soup;

PORTABLE uint64_t life_soup_nibble(life_soup soup, uint64_t block_index)
{
    const philox_block block = philox(block_index, soup.seed);
    uint64_t nibble = 0;
    UNROLL
    for (int k = 0; k < 4; k++) {
        nibble |= (uint64_t)(block.word[k] < soup.threshold) << k;
    }
    return nibble;
}

PORTABLE uint64_t life_soup_word(life_soup soup, const life_grid *grid, int64_t y, int64_t index)
{
    const uint64_t first_cell = (uint64_t)(y * grid->width + 64 * index);
    const uint64_t first_block = first_cell / 4;
    const unsigned skipped = first_cell % 4;
    const int64_t cells = lesser(greater(grid->width - 64 * index, 0), 64);
    const uint64_t blocks = (uint64_t)divide_up(skipped + cells, 4);

    uint64_t word = 0;
    for (uint64_t k = 0; k < (blocks < 16 ? blocks : 16); k++) {
        word |= life_soup_nibble(soup, first_block + k) << 4 * k;
    }
    word >>= skipped;
    if (blocks > 16) {
        word |= life_soup_nibble(soup, first_block + 16) << (64 - skipped);
    }
    return word & low_bits(grid->width - 64 * index);
}

/* Sums and extremes of integers, so the order in which cells are taken does not matter. */
typedef struct {
    uint64_t population;
    uint64_t checksum;
    int64_t left; /* the outermost live cells; meaningless when there are none */
    int64_t top;
    int64_t right;
    int64_t bottom;
} life_census;

PORTABLE life_census life_census_empty(void)
{
    const life_census census = {0, 0, INT64_MAX, INT64_MAX, -1, -1};
    return census;
}

PORTABLE void life_census_merge(life_census *into, const life_census *part)
{
    into->population += part->population;
    into->checksum += part->checksum;
    into->left = lesser(into->left, part->left);
    into->top = lesser(into->top, part->top);
    into->right = greater(into->right, part->right);
    into->bottom = greater(into->bottom, part->bottom);
}

PORTABLE void life_census_add_word(life_census *census, const life_grid *grid, int64_t y, int64_t index)
{
    const uint64_t word = life_occupied_word(grid, y, index);
    if (word == 0) {
        return;
    }
    const int64_t x = 64 * index;
    life_census part = {(uint64_t)count_bits(word), 0, x + lowest_bit(word), y, x + highest_bit(word), y};
    for (int plane = 0; plane < grid->planes; plane++) {
        for (uint64_t rest = life_grid_word(grid, y, plane, index); rest != 0; rest &= rest - 1) {
            part.checksum += splitmix64((uint64_t)(y * grid->width + x + lowest_bit(rest))) << plane;
        }
    }
    life_census_merge(census, &part);
}

/* One byte a pixel, row by row: the mean brightness of the cells under it, from 0 to 255. */
typedef struct {
    uint8_t *pixels;
    int64_t width;
    int64_t height;
    int states;
} life_picture;

/* A dying cell has 3 for each generation that it has left, which at first is 3/5 of this. */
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

/* The first cell under a pixel. The product is below 2^45, so doubles give it exactly, and far sooner. */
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
    const int64_t most = life_live_brightness(picture->states) * (right - left) * (bottom - top);
    return brightness == 0 ? 0 : (uint8_t)divide_up(255 * brightness, most);
}
