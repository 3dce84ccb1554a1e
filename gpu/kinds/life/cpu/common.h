/* What the CPU's steppers share. */
#pragma once

#include "gpu/kinds/life/backend.h"

enum {
    CHUNK_WORDS = 256 /* of a row at a time, so that temporaries stay in the L1 cache */
};

/* A chunk of a row beyond a dead edge. Like any other, it has a word before it and one after. */
PORTABLE const life_word *dead_chunk(void)
{
    static const life_word ZEROS[1 + CHUNK_WORDS + 1] = {0};
    return ZEROS + 1;
}

PORTABLE life_triple triple_at(const life_word *row, int64_t i)
{
    return (life_triple){row[i] << 1 | row[i - 1] >> 63, row[i], row[i] >> 1 | row[i + 1] << 63};
}

/* True only if the row has no cell, as most of a plane's have not. Rows outside the grid have none. */
bool life_row_is_blank(const life_grid *grid, int64_t y);

int life_threads_for_words(const device_stream *stream, int64_t words);
int life_threads_for(const life_board *board);
void life_count_on_cpu(const life_board *board, uint64_t *total);
