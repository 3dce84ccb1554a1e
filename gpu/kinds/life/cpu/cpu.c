/* The CPU back end of `life`: its choice of stepper, and the loops that spread ops/ over threads. */
#include "gpu/kinds/life/cpu/common.h"
#include "gpu/kinds/life/cpu/steppers.h"
#include "gpu/kinds/life/ops/transpose.h"

enum {
    LINE_WORDS = 8,
    PLANE_MARGIN = 32,
    SPARSE_CELLS = 128 /* for each live one, at least */
};

static const life_stepper *choose_stepper(const life_board *board, bool is_compiled)
{
    (void)is_compiled;
    if (!life_rule_is_life_like(&board->rule)) {
        return &LIFE_IN_PLACE;
    }
    return board->is_sparse ? &LIFE_SPARSE : &LIFE_BANDS;
}

/* LIFE_SPARSE uses only one core. */
static bool is_sparse(const life_board *board, life_box box, uint64_t population)
{
    const int64_t cells_for_each_core = box.width * box.height / board->stream->processors;
    return life_rule_is_life_like(&board->rule) && (int64_t)population < cells_for_each_core / SPARSE_CELLS;
}

/* Adds a word for a row's right ghost cell, and one for the next row's left. Long rows are cache-aligned. */
static int64_t pitch(int64_t width, bool torus)
{
    (void)torus;
    const int64_t words = divide_up(width, 64) + 2;
    return words > LINE_WORDS ? divide_up(words, LINE_WORDS) * LINE_WORDS : words;
}

VECTORISED static void fill_soup_row(const life_grid *grid, life_soup soup, int64_t y)
{
    for (int64_t index = 0; index < life_row_words(grid); index++) {
        life_grid_row(grid, y, 0)[index] = life_soup_word(soup, grid, y, index);
    }
}

static void fill_soup(const life_board *board, life_rows rows, life_soup soup)
{
#pragma omp parallel for num_threads(life_threads_for(board))
    for (int64_t y = rows.top; y < rows.top + rows.count; y++) {
        fill_soup_row(&board->grid, soup, y);
    }
}

static void paint(const life_board *board, const life_patch *patches, int64_t count)
{
    for (int64_t i = 0; i < count; i++) {
        board->grid.words[patches[i].offset] |= patches[i].bits;
    }
}

VECTORISED static void add_row_stats(const life_grid *grid, int64_t y, bool with_checksum, life_stats *total)
{
    life_stats stats = life_stats_empty();
    for (int64_t index = 0; index < life_row_words(grid); index++) {
        life_stats_add_word(&stats, grid, y, index, with_checksum);
    }
    life_stats_merge(total, &stats);
}

static void add_stats(const life_board *board, life_rows rows, bool with_checksum, life_stats *total)
{
#pragma omp parallel num_threads(life_threads_for(board))
    {
        life_stats part = life_stats_empty();
#pragma omp for nowait
        for (int64_t y = rows.top; y < rows.top + rows.count; y++) {
            if (!life_row_is_blank(&board->grid, y)) {
                add_row_stats(&board->grid, y, with_checksum, &part);
            }
        }
#pragma omp critical
        life_stats_merge(total, &part);
    }
}

VECTORISED static void draw_row(const life_grid *grid, const life_picture *picture, int64_t row)
{
    for (int64_t column = 0; column < picture->width; column++) {
        picture->pixels[row * picture->width + column] = life_pixel(grid, picture, column, row);
    }
}

static void draw(const life_board *board, life_picture picture, int64_t top, int64_t bottom)
{
#pragma omp parallel for num_threads(life_threads_for(board))
    for (int64_t row = top; row < bottom; row++) {
        draw_row(&board->grid, &picture, row);
    }
}

static void transpose(const life_board *board, const life_grid *to)
{
#pragma omp parallel for num_threads(life_threads_for(board))
    for (int64_t tile = 0; tile < life_tile_count(to); tile++) {
        life_transpose_tile(&board->grid, to, tile);
    }
}

static uint64_t do_region_row(life_region_task task, int64_t y)
{
    const life_grid *const region = &task.region;
    const bool is_blank = life_row_is_blank(&task.grid, task.top + y);
    if (is_blank && (task.action == LIFE_HASH || life_row_is_blank(region, y))) {
        return 0;
    }
    uint64_t part = 0;
    for (int plane = 0; plane < region->planes; plane++) {
        for (int64_t index = 0; index < life_row_words(region); index++) {
            part += life_region_word(&task, y, plane, index);
        }
    }
    return part;
}

static void do_region_task(device_stream *stream, const life_region_task *task, life_rows rows, uint64_t *sum)
{
    uint64_t part = 0;
#pragma omp parallel for num_threads(life_threads_for_words(stream, task->region.pitch * rows.count)) reduction(+ : part)
    for (int64_t y = rows.top; y < rows.top + rows.count; y++) {
        part += do_region_row(*task, y);
    }
    *sum += part;
}

const life_backend LIFE_ON_CPU = {
    .plane_margin = PLANE_MARGIN,
    .is_sparse = is_sparse,
    .pitch = pitch,
    .choose_stepper = choose_stepper,
    .fill_soup = fill_soup,
    .paint = paint,
    .add_stats = add_stats,
    .draw = draw,
    .transpose = transpose,
    .do_region_task = do_region_task,
    .batch_needs = life_batch_needs_on_cpu,
    .run_batch = life_run_batch_on_cpu,
};
