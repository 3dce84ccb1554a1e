#include "gpu/kinds/life/cpu/common.h"

enum {
    MIN_WORDS_PER_THREAD = 1 << 11 /* with fewer, a barrier would cost more than the thread saves */
};

bool life_row_is_blank(const life_grid *grid, int64_t y)
{
    for (int plane = 0; plane < grid->planes && y >= 0 && y < grid->height; plane++) {
        const uint64_t *const row = life_grid_row(grid, y, plane);
        if (row[0] != 0 || memcmp(row, row + 1, (size_t)(life_row_words(grid) - 1) * sizeof *row) != 0) {
            return false;
        }
    }
    return true;
}

int life_threads_for_words(const device_stream *stream, int64_t words)
{
    return (int)lesser(stream->processors, divide_up(words, MIN_WORDS_PER_THREAD));
}

int life_threads_for(const life_board *board)
{
    const int64_t words = life_row_words(&board->grid) * board->grid.height;
    const int64_t effort = board->rule.circuit == LIFE_BY_RANGE ? 16 : 1;
    return life_threads_for_words(board->stream, words * effort);
}

VECTORISED static uint64_t count_row(const life_grid *grid, int64_t y)
{
    uint64_t alive = 0;
    for (int64_t index = 0; index < life_row_words(grid); index++) {
        alive += (uint64_t)count_bits(life_occupied_word(grid, y, index));
    }
    return alive;
}

void life_count_on_cpu(const life_board *board, uint64_t *total)
{
    uint64_t alive = 0;
#pragma omp parallel for num_threads(life_threads_for(board)) reduction(+ : alive)
    for (int64_t y = 0; y < board->grid.height; y++) {
        alive += count_row(&board->grid, y);
    }
    *total += alive;
}
