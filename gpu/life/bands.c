/*
 * A plain law on the CPU. A thread walks down its band of rows, keeping the sums of the last three
 * in its cache, in loops over words that the compiler turns into vectors.
 *
 * Several generations follow each other down a band, each a row behind the last, so that a row is fetched
 * once for all of them. Each also keeps a row further from the band's ends, which leaves a wedge between two
 * bands to be filled after a barrier. No row is overwritten while a wedge still needs it.
 *
 * While a board is packed, each row has a ghost cell at x = -1 and at x = width: copies of its far ends
 * on a torus, else dead. So no word of a row is a special case.
 */
#include "gpu/life/cpu.h"

#include <omp.h>

enum {
    STRIDE_WORDS = 1 << 13, /* between one generation and the next, within the second-level cache */
    LEAST_STRIDE_ROWS = 8,
    MOST_DEPTH = 4 /* generations in a pass */
};

typedef struct {
    _Alignas(64) life_word ones[CHUNK_WORDS];
    life_word twos[CHUNK_WORDS];
} row_sums;

typedef struct {
    int64_t top;
    int64_t bottom; /* past the last row */
    int64_t first_word;
    int64_t words;
} chunk;

PORTABLE void write_ghosts(uint64_t *row, int64_t width, bool torus)
{
    const uint64_t first = torus ? row[0] & 1 : 0;
    const uint64_t last = torus ? row[(width - 1) / 64] >> (width - 1) % 64 & 1 : 0;
    row[-1] = last << 63;
    row[width / 64] = (row[width / 64] & low_bits(width % 64)) | first << width % 64;
}

/* Row y of a chunk, where y may be one step outside the grid. */
PORTABLE const life_word *chunk_row(const life_board *board, const uint64_t *cells, const chunk *part,
                                    int64_t y)
{
    const int64_t height = board->grid.height;
    if (y < 0 || y == height) {
        if (!board->torus) {
            return dead_chunk();
        }
        y = y < 0 ? height - 1 : 0;
    }
    return cells + y * board->grid.pitch + part->first_word;
}

PORTABLE void sum_words(row_sums *sums, const life_word *row, int64_t words)
{
    for (int64_t i = 0; i < words; i++) {
        const life_row_sum sum = life_sum_triple(triple_at(row, i));
        sums->ones[i] = sum.ones;
        sums->twos[i] = sum.twos;
    }
}

/* Leaves the sums of the row below in place of those of the row above, which are then done with. */
PORTABLE void step_words(bool conway, const life_table *table, row_sums *restrict outer,
                         const row_sums *restrict middle, const life_word *restrict row,
                         const life_word *restrict row_below, life_word *restrict next, int64_t words)
{
    for (int64_t i = 0; i < words; i++) {
        const life_row_sum above = {outer->ones[i], outer->twos[i]};
        const life_row_sum level = {middle->ones[i], middle->twos[i]};
        const life_row_sum below = life_sum_triple(triple_at(row_below, i));
        next[i] = life_next(conway, table, above, level, below, row[i]);
        outer->ones[i] = below.ones;
        outer->twos[i] = below.twos;
    }
}

PORTABLE void step_chunk(bool conway, const life_board *board, const uint64_t *from, uint64_t *to,
                         const chunk *part)
{
    const life_table table = board->law.table;
    row_sums sums[2];
    sum_words(&sums[part->top % 2], chunk_row(board, from, part, part->top - 1), part->words);
    sum_words(&sums[1 - part->top % 2], chunk_row(board, from, part, part->top), part->words);
    for (int64_t y = part->top; y < part->bottom; y++) {
        const int64_t start = y * board->grid.pitch + part->first_word;
        step_words(conway, &table, &sums[y % 2], &sums[1 - y % 2], from + start,
                   chunk_row(board, from, part, y + 1), to + start, part->words);
    }
}

/* Takes these rows from the pass's generation `age` to the next. */
VECTORISED static void step_rows(const life_board *board, int64_t age, int64_t top, int64_t bottom)
{
    const uint64_t *const from = age % 2 == 0 ? board->grid.words : board->spare;
    uint64_t *const to = age % 2 == 0 ? board->spare : board->grid.words;
    const int64_t row_words = life_row_words(&board->grid);
    for (chunk part = {.top = top, .bottom = bottom}; top < bottom && part.first_word < row_words;
         part.first_word += CHUNK_WORDS) {
        part.words = lesser(CHUNK_WORDS, row_words - part.first_word);
        if (board->law.table.is_conway) {
            step_chunk(true, board, from, to, &part);
        } else {
            step_chunk(false, board, from, to, &part);
        }
    }
    for (int64_t row = top; row < bottom; row++) {
        write_ghosts(to + row * board->grid.pitch, board->grid.width, board->torus);
    }
}

static void step_band(const life_board *board, int64_t depth, int64_t top, int64_t bottom)
{
    const int64_t stride = greater(STRIDE_WORDS / board->grid.pitch, LEAST_STRIDE_ROWS);
    for (int64_t y = top; y < bottom; y += stride) {
        for (int64_t age = 0; age < depth; age++) {
            step_rows(board, age, greater(y - age, top + age), lesser(y + stride, bottom) - age);
        }
    }
}

/* The one at the top of a band. */
static void step_wedge(const life_board *board, int64_t depth, int64_t top)
{
    const int64_t above = top > 0 ? top : board->grid.height;
    for (int64_t age = 1; age < depth; age++) {
        step_rows(board, age, above - age, above);
        step_rows(board, age, top, top + age);
    }
}

static void await_other_bands(void)
{
    /* Even a barrier of one thread makes a system call. */
    if (omp_get_num_threads() > 1) {
#pragma omp barrier
    }
}

static void swap_buffers(life_board *board)
{
    uint64_t *const words = board->grid.words;
    board->grid.words = board->spare;
    board->spare = words;
}

static void advance(life_board *board, uint64_t generations)
{
#pragma omp parallel num_threads(life_threads_for(board))
    {
        life_board own = *board;
        const int64_t height = own.grid.height;
        const int64_t top = height * omp_get_thread_num() / omp_get_num_threads();
        const int64_t bottom = height * (omp_get_thread_num() + 1) / omp_get_num_threads();
        const int64_t most_depth = greater(lesser(height / omp_get_num_threads() / 2, MOST_DEPTH), 1);
        for (int64_t left = (int64_t)generations, depth = 0; left > 0; left -= depth) {
            depth = lesser(left, most_depth);
            step_band(&own, depth, top, bottom);
            await_other_bands();
            step_wedge(&own, depth, top);
            await_other_bands();
            if (depth % 2 == 1) {
                swap_buffers(&own);
            }
        }
    }
    if (generations % 2 == 1) {
        swap_buffers(board);
    }
}

static void pack(life_board *board)
{
    for (int64_t y = 0; y < board->grid.height; y++) {
        write_ghosts(board->grid.words + y * board->grid.pitch, board->grid.width, board->torus);
    }
}

/* The ghosts lie outside the grid's cells, so there is nothing to unpack. */
const life_stepper LIFE_BANDS = {MOST_DEPTH, life_grid_words, pack, advance, life_count_on_cpu, NULL};
