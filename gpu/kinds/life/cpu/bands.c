/*
 * A Life-like rule on the CPU. Each thread walks down its own band of rows, several rows at a time, in a loop
 * over words that the compiler vectorises.
 *
 * Trapezoidal time tiling: several generations follow each other down a band, each a row behind the last, so
 * that a row is fetched once for all of them. Each also stops a row further from the band's ends. That leaves
 * a wedge between two bands, which is filled in after a barrier. Invariant: no row is overwritten while a
 * wedge still needs it.
 *
 * While a board is packed, each row has a ghost cell at x = -1 and at x = width: copies of its far ends on a
 * torus, else dead. So no word of a row is a special case. The first ghost's word also tells whether the row
 * has any live cell, so that the empty rows between a pattern and its gliders are skipped.
 */
#include "gpu/kinds/life/cpu/common.h"
#include "gpu/kinds/life/cpu/steppers.h"

#include <omp.h>

enum {
    UNROLLED_ROWS = 8,
    STRIDE_WORDS = 1 << 10, /* that a generation advances before the next follows; fits L1 */
    HAS_CELLS = 1,          /* a bit of the word before a row */
    MAX_DEPTH = 8           /* generations in a pass */
};

PORTABLE bool has_cells(const uint64_t *row)
{
    return (row[-1] & HAS_CELLS) != 0;
}

PORTABLE void write_ghosts(const life_board *board, uint64_t *cells, int64_t top, int64_t bottom)
{
    const uint64_t width = (uint64_t)board->grid.width;
    const int64_t pitch = board->grid.pitch;
    const uint64_t joins = board->torus;
    const uint64_t within = low_bits((int64_t)(width % 64));
    for (uint64_t *row = cells + top * pitch; row < cells + bottom * pitch; row += pitch) {
        row[width / 64] = (row[width / 64] & within) | (row[0] & joins) << width % 64;
        const uint64_t *live = row;
        while (*live == 0 && live < row + width / 64) {
            live++;
        }
        row[-1] = (row[(width - 1) / 64] >> (width - 1) % 64 & joins) << 63 | (*live != 0 ? HAS_CELLS : 0);
    }
}

/* Row y from word `first` on, where y may be one step outside the grid. */
PORTABLE const life_word *chunk_of(const life_board *board, const uint64_t *cells, int64_t y, int64_t first)
{
    const int64_t height = board->grid.height;
    if (y < 0 || y == height) {
        if (!board->torus) {
            return dead_chunk();
        }
        y = y < 0 ? height - 1 : 0;
    }
    return cells + y * board->grid.pitch + first;
}

/* `rows` is a constant, so the loop over words holds all their sums in registers. */
PORTABLE void step_chunk(bool conway, int rows, const life_board *board, const uint64_t *from, uint64_t *to,
                         int64_t top, int64_t first)
{
    const life_table table = board->rule.table;
    const int64_t pitch = board->grid.pitch;
    const int64_t words = lesser(CHUNK_WORDS, life_row_words(&board->grid) - first);
    const life_word *const before = chunk_of(board, from, top - 1, first);
    const life_word *const after = chunk_of(board, from, top + rows, first);
    const life_word *const cells = from + top * pitch + first;
    life_word *const next = to + top * pitch + first;
#pragma GCC ivdep
    for (int64_t i = 0; i < words; i++) {
        life_row_sum above = life_sum_triple(triple_at(before, i));
        life_triple row = triple_at(cells, i);
        UNROLL
        for (int k = 0; k < rows; k++) {
            const life_triple below = triple_at(k + 1 < rows ? cells + (k + 1) * pitch : after, i);
            next[k * pitch + i] =
                life_next(conway, &table, above, life_sum_triple(row), life_sum_triple(below), row.centre);
            above = life_sum_triple(row);
            row = below;
        }
    }
}

PORTABLE uint64_t *buffer_of(const life_board *board, int64_t generation)
{
    return generation % 2 == 0 ? board->grid.words : board->spare;
}

PORTABLE bool stay_empty(const life_board *board, const uint64_t *cells, int64_t top, int64_t bottom)
{
    for (int64_t y = top - 1; y <= bottom; y++) {
        if (has_cells(chunk_of(board, cells, y, 0))) {
            return false;
        }
    }
    return board->rule.table.pairs[0].constant == 0;
}

PORTABLE void clear_rows(const life_grid *grid, uint64_t *cells, int64_t top, int64_t bottom)
{
    for (uint64_t *row = cells + top * grid->pitch; row < cells + bottom * grid->pitch; row += grid->pitch) {
        if (has_cells(row)) {
            memset(row - 1, 0, (size_t)(grid->width / 64 + 2) * sizeof *row);
        }
    }
}

PORTABLE void step_unrolled(int rows, const life_board *board, int64_t generation, int64_t top)
{
    const uint64_t *const from = buffer_of(board, generation);
    uint64_t *const to = buffer_of(board, generation + 1);
    if (stay_empty(board, from, top, top + rows)) {
        clear_rows(&board->grid, to, top, top + rows);
        return;
    }
    for (int64_t first = 0; first < life_row_words(&board->grid); first += CHUNK_WORDS) {
        if (board->rule.table.is_conway) {
            step_chunk(true, rows, board, from, to, top, first);
        } else {
            step_chunk(false, rows, board, from, to, top, first);
        }
    }
    write_ghosts(board, to, top, top + rows);
}

PORTABLE uint64_t count_rows(const life_grid *grid, const uint64_t *cells, int64_t top, int64_t bottom)
{
    const int64_t whole_words = grid->width / 64;
    const uint64_t within = low_bits(grid->width % 64);
    int64_t alive = 0;
    for (const uint64_t *row = cells + top * grid->pitch; row < cells + bottom * grid->pitch;
         row += grid->pitch) {
        if (!has_cells(row)) {
            continue;
        }
#pragma GCC unroll 4
        for (int64_t i = 0; i < whole_words; i++) {
            alive += count_bits(row[i]);
        }
        alive += count_bits(row[whole_words] & within);
    }
    return (uint64_t)alive;
}

/*
 * Advances these rows by one generation, counted from the start of the pass. For a census it counts them,
 * while they are still in the cache.
 */
VECTORISED static void step_rows(const life_board *board, int64_t generation, int64_t top, int64_t bottom,
                                 uint64_t populations[MAX_DEPTH])
{
    int64_t y = top;
    for (; y + UNROLLED_ROWS <= bottom; y += UNROLLED_ROWS) {
        step_unrolled(UNROLLED_ROWS, board, generation, y);
    }
    for (; y < bottom; y++) {
        step_unrolled(1, board, generation, y);
    }
    if (top < bottom && life_census_entry(board->census, (int)generation + 1) != NULL) {
        populations[generation] += count_rows(&board->grid, buffer_of(board, generation + 1), top, bottom);
    }
}

static void step_band(const life_board *board, int64_t depth, int64_t top, int64_t bottom,
                      uint64_t *populations)
{
    const int64_t stride = divide_up(STRIDE_WORDS, UNROLLED_ROWS * board->grid.pitch) * UNROLLED_ROWS;
    for (int64_t y = top; y < bottom; y += stride) {
        for (int64_t generation = 0; generation < depth; generation++) {
            step_rows(board, generation, greater(y - generation, top + generation),
                      lesser(y + stride, bottom) - generation, populations);
        }
    }
}

/* Fills in the wedge between the band that begins at `top` and the band above it. */
static void step_wedge(const life_board *board, int64_t depth, int64_t top, uint64_t *populations)
{
    const int64_t above = top > 0 ? top : board->grid.height;
    for (int64_t generation = 1; generation < depth; generation++) {
        step_rows(board, generation, above - generation, above, populations);
        step_rows(board, generation, top, top + generation, populations);
    }
}

static void add_to_census(life_board *board, int depth, const uint64_t *populations)
{
    for (int generation = 0; generation < depth; generation++) {
        if (populations[generation] != 0) {
            add_atomically(life_census_entry(board->census, generation + 1), populations[generation]);
        }
    }
    board->census = life_census_after(board->census, depth);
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
        const int64_t max_depth = greater(lesser(height / omp_get_num_threads() / 2, MAX_DEPTH), 1);
        for (int64_t left = (int64_t)generations, depth = 0; left > 0; left -= depth) {
            depth = lesser(left, max_depth);
            uint64_t populations[MAX_DEPTH] = {0};
            step_band(&own, depth, top, bottom, populations);
            await_other_bands();
            step_wedge(&own, depth, top, populations);
            add_to_census(&own, (int)depth, populations);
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
    write_ghosts(board, board->grid.words, 0, board->grid.height);
}

/*
 * The ghosts lie outside the grid's cells, so there is nothing to unpack. The granularity is half a pass,
 * since a whole one over a large grid would make too long a slice.
 */
const life_stepper LIFE_BANDS = {
    .granularity = MAX_DEPTH / 2,
    .max_census_every = 4 * MAX_DEPTH,
    .spare_words = life_grid_words,
    .pack = pack,
    .advance = advance,
    .add_population = life_count_on_cpu,
};
