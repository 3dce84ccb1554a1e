/* A random start. Cell n, in row-major order, is decided by word n of the seed's Philox stream. */
#pragma once

#include "gpu/device/philox.h"
#include "gpu/kinds/life/ops/grid.h"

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
