/*
 * Reads which cells are alive from any column on, wrapping round a torus and padding a dead edge with zeros.
 */
#pragma once

#include "gpu/kinds/life/ops/grid.h"
#include "gpu/kinds/life/ops/states.h"

/* The grid's words, seen in the width that this back end computes with, or 32 cells at a time. */
typedef life_word __attribute__((may_alias)) life_stored_word;
typedef uint32_t __attribute__((may_alias)) life_half_word;

enum {
    LIFE_WORD_CELLS = 8 * sizeof(life_word),
    LIFE_HALO = 64 /* more than any range */
};

/*
 * An unaligned word is put together from segments. Each is the row's word `index`, rotated and then masked.
 */
typedef struct {
    int64_t index;
    int rotation;   /* to the right */
    life_word mask; /* 0 when there are no more segments */
} life_segment;

typedef struct {
    int64_t x;
    int filled;
} life_segment_cursor;

PORTABLE life_segment_cursor life_first_segment(const life_grid *grid, bool torus, int64_t x)
{
    life_segment_cursor cursor = {x, 0};
    if (torus && (x < 0 || x >= grid->width)) {
        cursor.x = wrap((int)x, (int)grid->width);
    } else if (x < 0) {
        cursor.x = 0;
        cursor.filled = (int)lesser(-x, LIFE_WORD_CELLS);
    }
    return cursor;
}

PORTABLE life_segment life_next_segment(const life_grid *grid, bool torus, life_segment_cursor *cursor)
{
    const int bit = (int)(cursor->x % LIFE_WORD_CELLS);
    const int room = LIFE_WORD_CELLS - (int)greater(bit, cursor->filled);
    const int length = (int)greater(lesser(room, grid->width - cursor->x), 0);
    const life_segment segment = {cursor->x / LIFE_WORD_CELLS, (bit - cursor->filled) & (LIFE_WORD_CELLS - 1),
                                  (life_word)(low_bits(cursor->filled + length) & ~low_bits(cursor->filled))};
    cursor->filled += length;
    cursor->x = torus && cursor->x + length == grid->width ? 0 : cursor->x + length;
    return segment;
}

PORTABLE life_word life_rotate(life_word word, int places)
{
    return word >> places | word << (-places & (LIFE_WORD_CELLS - 1));
}

/*
 * A copy of which cells are alive, with LIFE_HALO more columns on each side. It lets a grid advance in place.
 */
typedef struct {
    uint64_t *words;
    int64_t pitch;
} life_alive_mask;

PORTABLE life_alive_mask life_alive_mask_at(uint64_t *memory, const life_grid *grid)
{
    life_alive_mask alive_mask;
    alive_mask.words = memory;
    alive_mask.pitch = life_row_words(grid) + 2 * LIFE_HALO / 64;
    return alive_mask;
}

/* Includes one word of padding at the end, which life_corner_read may touch. */
PORTABLE int64_t life_alive_mask_words(const life_grid *grid)
{
    return life_alive_mask_at(NULL, grid).pitch * grid->height + 1;
}

PORTABLE life_word life_stored_alive(const life_grid *grid, int64_t y, int64_t index)
{
    life_word alive = ((const life_stored_word *)life_grid_row(grid, y, 0))[index];
    for (int plane = 1; plane < grid->planes; plane++) {
        alive &= ~((const life_stored_word *)life_grid_row(grid, y, plane))[index];
    }
    return alive;
}

/* Which cells are alive from column x on. */
PORTABLE life_word life_alive_from(const life_grid *grid, bool torus, int64_t x, int64_t y)
{
    life_segment_cursor cursor = life_first_segment(grid, torus, x);
    life_word alive = 0;
    for (life_segment segment = life_next_segment(grid, torus, &cursor); segment.mask != 0;
         segment = life_next_segment(grid, torus, &cursor)) {
        alive |= life_rotate(life_stored_alive(grid, y, segment.index), segment.rotation) & segment.mask;
    }
    return alive;
}
