/* Copies, compares or hashes a region of a grid, which may begin at any cell and reach past the edges. */
#pragma once

#include "gpu/kinds/life/ops/grid.h"

typedef enum {
    LIFE_COPY,    /* into `region` */
    LIFE_COMPARE, /* with `region`; the sum is the number of words that differ */
    LIFE_HASH     /* the sum is the hash, which does not depend on where the region lies */
} life_region_action;

typedef struct {
    life_region_action action;
    life_grid grid;
    int64_t left; /* the region's corner, in the grid */
    int64_t top;
    life_grid region; /* only its size, for a hash */
    uint64_t salt;
} life_region_task;

PORTABLE uint64_t life_word_or_dead(const life_grid *grid, int64_t y, int plane, int64_t index)
{
    const bool is_within = y >= 0 && y < grid->height && index >= 0 && index < life_row_words(grid);
    return is_within ? life_grid_word(grid, y, plane, index) : 0;
}

/* Does the task for one word of one plane of the region, and returns its part of the sum. */
PORTABLE uint64_t life_region_word(const life_region_task *task, int64_t y, int plane, int64_t index)
{
    const life_grid *const region = &task->region;
    const int shift = (int)(task->left & 63);
    const int64_t first = (task->left - shift) / 64 + index;
    const uint64_t low = life_word_or_dead(&task->grid, task->top + y, plane, first);
    const uint64_t high = life_word_or_dead(&task->grid, task->top + y, plane, first + 1);
    const uint64_t cells = (low >> shift | high << 1 << (63 - shift)) & low_bits(region->width - 64 * index);
    if (task->action == LIFE_HASH) {
        const uint64_t place = (uint64_t)(y * LIFE_MAX_PLANES + plane) << 28 | (uint64_t)index;
        return cells != 0 ? splitmix64(cells ^ splitmix64(place ^ task->salt)) : 0;
    }
    if (task->action == LIFE_COMPARE) {
        return cells != life_grid_word(region, y, plane, index);
    }
    life_grid_row(region, y, plane)[index] = cells;
    return 0;
}
