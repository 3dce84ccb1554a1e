/*
 * A Life-like rule on a nearly empty plane, in time that goes with the cells and not with their bounding box.
 *
 * The grid is cut into tiles of 48 by 48 cells. With a halo of 8 a tile is a window of 64 words, which can
 * advance 8 generations by itself. Only the tiles whose windows have a cell are due to be advanced.
 *
 * Invariant: the plane's margin keeps every cell off the grid's edges, so a window may overhang them.
 */
#include "gpu/kinds/life/cpu/common.h"
#include "gpu/kinds/life/cpu/steppers.h"

enum {
    HALO = 8, /* and so the generations in a round */
    WINDOW = 64,
    TILE = WINDOW - 2 * HALO,
    TILE_ROW_BYTES = TILE / 8,
    VECTOR_ROWS = 4,
    MAX_CENSUS_EVERY = 1 << 20
};

static const uint64_t TILE_COLUMNS = ((UINT64_C(1) << TILE) - 1) << HALO;

/* It lies in the board's spare memory. */
typedef struct {
    int64_t across;
    int64_t down;
    uint8_t *is_due;      /* for each tile, in this round */
    uint8_t *is_due_next; /* and in the next */
    uint8_t (*results)[TILE][TILE_ROW_BYTES];
} tiling;

typedef struct {
    uint64_t rows[WINDOW + VECTOR_ROWS];
} window;

typedef struct {
    int first;
    int end;
} row_span;

static int64_t tile_count(const life_grid *grid)
{
    return divide_up(grid->width, TILE) * divide_up(grid->height, TILE);
}

static tiling tiling_of(const life_board *board)
{
    const int64_t count = tile_count(&board->grid);
    uint8_t *const memory = (uint8_t *)board->spare;
    return (tiling){divide_up(board->grid.width, TILE), divide_up(board->grid.height, TILE),
                    memory + board->round % 2 * count, memory + (board->round + 1) % 2 * count,
                    (void *)(memory + 2 * count)};
}

/* The first that is due, from this one on; or -1. */
static int64_t find_due(const tiling *tiles, int64_t from)
{
    const uint8_t *const found =
        memchr(tiles->is_due + from, true, (size_t)(tiles->across * tiles->down - from));
    return found != NULL ? found - tiles->is_due : -1;
}

/* Marks the tiles whose windows meet a box of cells. */
static void mark_tiles(const tiling *tiles, uint8_t *marks, life_box cells)
{
    const int64_t left = greater(cells.left - HALO, 0) / TILE;
    const int64_t top = greater(cells.top - HALO, 0) / TILE;
    const int64_t right = lesser((cells.left + cells.width - 1 + HALO) / TILE, tiles->across - 1);
    const int64_t bottom = lesser((cells.top + cells.height - 1 + HALO) / TILE, tiles->down - 1);
    for (int64_t y = top; y <= bottom; y++) {
        for (int64_t x = left; x <= right; x++) {
            marks[y * tiles->across + x] = true;
        }
    }
}

/* Of some rows whose union is `columns`, and whose bit 0 is at `left`. */
static life_box box_of(uint64_t columns, int64_t left, int64_t top, int64_t height)
{
    return (life_box){left + lowest_bit(columns), top, highest_bit(columns) - lowest_bit(columns) + 1,
                      height};
}

static uint8_t *bytes_at(const life_grid *grid, int64_t x, int64_t y)
{
    return (uint8_t *)life_grid_row(grid, y, 0) + x / 8;
}

PORTABLE row_span occupied_rows(const window *cells, row_span span, uint64_t columns)
{
    while (span.first < span.end && (cells->rows[span.first] & columns) == 0) {
        span.first++;
    }
    while (span.first < span.end && (cells->rows[span.end - 1] & columns) == 0) {
        span.end--;
    }
    return span;
}

PORTABLE life_row_sum sum_of(uint64_t row)
{
    return life_sum_row(row << 1, row, row >> 1);
}

/* It may step a few rows more, to fill its vectors. */
PORTABLE void step_window(bool conway, const life_table *table, const window *restrict from,
                          window *restrict to, row_span span)
{
    for (int64_t first = span.first; first < span.end; first += VECTOR_ROWS) {
#pragma omp simd
        for (int64_t y = first; y < first + VECTOR_ROWS; y++) {
            const uint64_t *const row = &from->rows[y];
            to->rows[y] = life_next(conway, table, sum_of(row[-1]), sum_of(row[0]), sum_of(row[1]), row[0]);
        }
    }
}

PORTABLE uint64_t count_tile(const window *cells, row_span span)
{
    uint64_t population = 0;
    for (int64_t y = greater(span.first, HALO); y < lesser(span.end, HALO + TILE); y++) {
        population += (uint64_t)count_bits(cells->rows[y] & TILE_COLUMNS);
    }
    return population;
}

/* Keeps the tile's result, and marks the tiles that will see it. */
PORTABLE void keep_result(const tiling *tiles, int64_t tile, const window *cells)
{
    uint64_t columns = 0;
    for (int y = 0; y < TILE; y++) {
        const uint64_t row = (cells->rows[HALO + y] & TILE_COLUMNS) >> HALO;
        memcpy(tiles->results[tile][y], &row, TILE_ROW_BYTES);
        columns |= row;
    }
    if (columns != 0) {
        const row_span span = occupied_rows(cells, (row_span){HALO, HALO + TILE}, TILE_COLUMNS);
        mark_tiles(tiles, tiles->is_due_next,
                   box_of(columns, tile % tiles->across * TILE,
                          tile / tiles->across * TILE + span.first - HALO, span.end - span.first));
    }
}

/* `entries` has the census's entry for each generation, or NULL. */
VECTORISED static void advance_tile(const life_board *board, const tiling *tiles, int64_t tile,
                                    int generations, uint64_t *const *entries)
{
    const int64_t left = tile % tiles->across * TILE - HALO;
    const int64_t top = tile / tiles->across * TILE - HALO;
    window cells[2] = {0};
    for (int64_t y = greater(-top, 0); y < lesser(WINDOW, board->grid.height - top); y++) {
        memcpy(&cells[0].rows[y], bytes_at(&board->grid, left, top + y), sizeof(uint64_t));
    }
    row_span span = occupied_rows(&cells[0], (row_span){0, WINDOW}, UINT64_MAX);
    for (int done = 0; done < generations; done++) {
        /* Cells spread by a row, and one more row at each end of the window is no longer valid. */
        span =
            (row_span){(int)greater(span.first - 1, done + 1), (int)lesser(span.end + 1, WINDOW - done - 1)};
        window *const next = &cells[(done + 1) % 2];
        if (board->rule.table.is_conway) {
            step_window(true, &board->rule.table, &cells[done % 2], next, span);
        } else {
            step_window(false, &board->rule.table, &cells[done % 2], next, span);
        }
        if (entries[done] != NULL) {
            *entries[done] += count_tile(next, span);
        }
    }
    keep_result(tiles, tile, &cells[generations % 2]);
}

static void store_result(const life_grid *grid, const tiling *tiles, int64_t tile)
{
    const int64_t left = tile % tiles->across * TILE;
    const int64_t top = tile / tiles->across * TILE;
    for (int64_t y = 0; y < lesser(TILE, grid->height - top); y++) {
        memcpy(bytes_at(grid, left, top + y), tiles->results[tile][y], TILE_ROW_BYTES);
    }
}

static void run_round(life_board *board, int generations)
{
    uint64_t *entries[HALO];
    for (int done = 0; done < generations; done++) {
        entries[done] = board->census.populations != NULL ? life_census_entry(board->census, done + 1) : NULL;
    }
    const tiling tiles = tiling_of(board);
    for (int64_t tile = find_due(&tiles, 0); tile >= 0; tile = find_due(&tiles, tile + 1)) {
        advance_tile(board, &tiles, tile, generations, entries);
    }
    for (int64_t tile = find_due(&tiles, 0); tile >= 0; tile = find_due(&tiles, tile + 1)) {
        store_result(&board->grid, &tiles, tile);
        tiles.is_due[tile] = false;
    }
    board->census = life_census_after(board->census, generations);
    board->round++;
}

static void advance(life_board *board, uint64_t generations)
{
    for (uint64_t done = 0; done < generations; done += HALO) {
        run_round(board, (int)lesser((int64_t)(generations - done), HALO));
    }
}

static void pack(life_board *board)
{
    const life_grid grid = board->grid;
    const tiling tiles = tiling_of(board);
    for (int64_t y = 0; y < grid.height; y++) {
        const uint64_t *const row = life_grid_row(&grid, y, 0);
        const int64_t words = life_row_is_blank(&grid, y) ? 0 : life_row_words(&grid);
        for (int64_t index = 0; index < words; index++) {
            if (row[index] != 0) {
                mark_tiles(&tiles, tiles.is_due, box_of(row[index], 64 * index, y, 1));
            }
        }
    }
}

static int64_t spare_words(const life_grid *grid)
{
    return divide_up(tile_count(grid) * (2 + TILE * TILE_ROW_BYTES), sizeof(uint64_t));
}

const life_stepper LIFE_SPARSE = {
    .granularity = HALO,
    .max_census_every = MAX_CENSUS_EVERY,
    .spare_words = spare_words,
    .pack = pack,
    .advance = advance,
    .add_population = life_count_on_cpu,
};
