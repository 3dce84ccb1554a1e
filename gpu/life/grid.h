/* A two-state grid at one bit a cell, and what both back ends compute from it besides generations. */
#pragma once

#include "gpu/philox.h"

/* Cell (x, y) is bit x % 64 of words[y * pitch + x / 64]. Bits past `width` belong to the back end. */
typedef struct {
    uint64_t *words;
    int64_t pitch;
    int64_t width;
    int64_t height;
} life_grid;

PORTABLE int64_t life_row_words(const life_grid *grid)
{
    return divide_up(grid->width, 64);
}

PORTABLE uint64_t life_grid_word(const life_grid *grid, int64_t y, int64_t index)
{
    return grid->words[y * grid->pitch + index] & low_bits(grid->width - 64 * index);
}

PORTABLE bool life_grid_cell(const life_grid *grid, int64_t x, int64_t y)
{
    return grid->words[y * grid->pitch + x / 64] >> (x % 64) & 1;
}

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

    uint64_t word = 0;
    for (uint64_t k = 0; k < 16; k++) {
        word |= life_soup_nibble(soup, first_block + k) << 4 * k;
    }
    if (skipped > 0) {
        word = word >> skipped | life_soup_nibble(soup, first_block + 16) << (64 - skipped);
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
    const uint64_t word = life_grid_word(grid, y, index);
    if (word == 0) {
        return;
    }
    const int64_t x = 64 * index;
    life_census part = {(uint64_t)count_bits(word), 0, x + lowest_bit(word), y, x + highest_bit(word), y};
    for (uint64_t rest = word; rest != 0; rest &= rest - 1) {
        part.checksum += splitmix64((uint64_t)(y * grid->width + x + lowest_bit(rest)));
    }
    life_census_merge(census, &part);
}

/* One byte a pixel, row by row: the share of live cells under it, from 0 to 255. */
typedef struct {
    uint8_t *pixels;
    int64_t width;
    int64_t height;
} life_picture;

/* Rounded up, so that a lone glider stays visible on a large grid. */
PORTABLE uint8_t life_pixel(const life_grid *grid, const life_picture *picture, int64_t column, int64_t row)
{
    const int64_t left = column * grid->width / picture->width;
    const int64_t top = row * grid->height / picture->height;
    const int64_t right = greater(left + 1, (column + 1) * grid->width / picture->width);
    const int64_t bottom = greater(top + 1, (row + 1) * grid->height / picture->height);

    int64_t alive = 0;
    for (int64_t y = top; y < bottom; y++) {
        for (int64_t index = left / 64; 64 * index < right; index++) {
            const uint64_t covered = low_bits(right - 64 * index) & ~low_bits(left - 64 * index);
            alive += count_bits(grid->words[y * grid->pitch + index] & covered);
        }
    }
    return (uint8_t)divide_up(255 * alive, (right - left) * (bottom - top));
}
