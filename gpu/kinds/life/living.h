/* Reading a grid past its left and right edges, which join or are dead. */
#pragma once

#include "gpu/kinds/life/ageing.h"
#include "gpu/kinds/life/grid.h"

/* The grid's words, seen in the width that this back end computes with, or 32 cells at a time. */
typedef life_word __attribute__((may_alias)) life_stored_word;
typedef uint32_t __attribute__((may_alias)) life_half_word;

enum {
    LIFE_WORD_CELLS = 8 * sizeof(life_word),
    LIFE_MARGIN = 64 /* more than any range */
};

/* Part of a word of cells that starts at any column: bits of the row's word `index`, rotated into place. */
typedef struct {
    int64_t index;
    int rotation;   /* to the right */
    life_word mask; /* after it; 0 when there are no more pieces */
} life_piece;

typedef struct {
    int64_t x;
    int filled;
} life_piece_cursor;

PORTABLE life_piece_cursor life_first_piece(const life_grid *grid, bool torus, int64_t x)
{
    life_piece_cursor cursor = {x, 0};
    if (torus && (x < 0 || x >= grid->width)) {
        cursor.x = wrap((int)x, (int)grid->width);
    } else if (x < 0) {
        cursor.x = 0;
        cursor.filled = (int)lesser(-x, LIFE_WORD_CELLS);
    }
    return cursor;
}

PORTABLE life_piece life_next_piece(const life_grid *grid, bool torus, life_piece_cursor *cursor)
{
    const int bit = (int)(cursor->x % LIFE_WORD_CELLS);
    const int room = LIFE_WORD_CELLS - (int)greater(bit, cursor->filled);
    const int length = (int)greater(lesser(room, grid->width - cursor->x), 0);
    const life_piece piece = {cursor->x / LIFE_WORD_CELLS, (bit - cursor->filled) & (LIFE_WORD_CELLS - 1),
                              (life_word)(low_bits(cursor->filled + length) & ~low_bits(cursor->filled))};
    cursor->filled += length;
    cursor->x = torus && cursor->x + length == grid->width ? 0 : cursor->x + length;
    return piece;
}

PORTABLE life_word life_rotate(life_word word, int places)
{
    return word >> places | word << (-places & (LIFE_WORD_CELLS - 1));
}

/* Which cells are alive, with LIFE_MARGIN more columns each side, so that a grid can advance in place. */
typedef struct {
    uint64_t *words;
    int64_t pitch;
} life_living;

PORTABLE life_living life_living_at(uint64_t *memory, const life_grid *grid)
{
    life_living living;
    living.words = memory;
    living.pitch = life_row_words(grid) + 2 * LIFE_MARGIN / 64;
    return living;
}

/* With a word to spare after them. */
static inline int64_t life_living_words(const life_grid *grid)
{
    return life_living_at(NULL, grid).pitch * grid->height + 1;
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
    life_piece_cursor cursor = life_first_piece(grid, torus, x);
    life_word alive = 0;
    for (life_piece piece = life_next_piece(grid, torus, &cursor); piece.mask != 0;
         piece = life_next_piece(grid, torus, &cursor)) {
        alive |= life_rotate(life_stored_alive(grid, y, piece.index), piece.rotation) & piece.mask;
    }
    return alive;
}
