/* A grid's population, checksum and bounding box. */
#pragma once

#include "gpu/device/philox.h"
#include "gpu/kinds/life/ops/grid.h"

/* Sums and extremes of integers, so the order in which cells are taken does not matter. */
typedef struct {
    uint64_t population;
    uint64_t checksum;
    int64_t left; /* the outermost live cells; meaningless when there are none */
    int64_t top;
    int64_t right;
    int64_t bottom;
} life_stats;

PORTABLE life_stats life_stats_empty(void)
{
    const life_stats stats = {0, 0, INT64_MAX, INT64_MAX, -1, -1};
    return stats;
}

PORTABLE void life_stats_merge(life_stats *into, const life_stats *part)
{
    into->population += part->population;
    into->checksum += part->checksum;
    into->left = lesser(into->left, part->left);
    into->top = lesser(into->top, part->top);
    into->right = greater(into->right, part->right);
    into->bottom = greater(into->bottom, part->bottom);
}

/* The checksum costs most, with a hash for each live cell. */
PORTABLE void life_stats_add_word(life_stats *stats, const life_grid *grid, int64_t y, int64_t index,
                                  bool with_checksum)
{
    const uint64_t word = life_occupied_word(grid, y, index);
    if (word == 0) {
        return;
    }
    const int64_t x = 64 * index;
    life_stats part = {(uint64_t)count_bits(word), 0, x + lowest_bit(word), y, x + highest_bit(word), y};
    for (int plane = 0; plane < grid->planes && with_checksum; plane++) {
        for (uint64_t rest = life_grid_word(grid, y, plane, index); rest != 0; rest &= rest - 1) {
            part.checksum += splitmix64((uint64_t)(y * grid->width + x + lowest_bit(rest))) << plane;
        }
    }
    life_stats_merge(stats, &part);
}
