#include "gpu/kinds/life/world.h"

#include "gpu/kinds/life/compile.h"
#include "gpu/kinds/life/paint.h"
#include "protocol/base/memory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    LEAD_WORDS = 32, /* before each buffer; a whole number of any device's cache lines */
    BAND_WORDS = 1 << 17,
    PIECE_WORDS = 1 << 22 /* filled or counted between checks for a cancel: under 1 s of a core */
};

static const life_backend *const BACKENDS[DEVICE_BACKENDS] = {
#ifdef GPUSIM_CUDA
    [BACKEND_CUDA] = &LIFE_ON_CUDA,
#endif
    [BACKEND_CPU] = &LIFE_ON_CPU,
};

static size_t bytes_of_rows(const life_grid *grid, int64_t rows)
{
    return (size_t)(grid->pitch * grid->planes * rows) * sizeof *grid->words;
}

static life_rows piece_from(const life_grid *grid, int64_t top)
{
    return (life_rows){top, lesser(divide_up(PIECE_WORDS, grid->pitch * grid->planes), grid->height - top)};
}

static bool make_soup(life_world *world, job_run *run)
{
    const life_spec *const spec = run->spec->own;
    const life_soup soup = {spec->seed.value, (uint64_t)ceil(spec->density.value * 0x1p32)};
    const life_grid *const grid = &world->board.grid;
    for (life_rows rows = piece_from(grid, 0); rows.count > 0;
         rows = piece_from(grid, rows.top + rows.count)) {
        if (!run_keep_going(run)) {
            return false;
        }
        world->backend->fill_soup(&world->board, rows, soup);
    }
    return true;
}

/* Aligns the words to a cache line, which the CPU's allocator does not. `memory` gets the pointer to free. */
static uint64_t *allocate_words(job_run *run, int64_t words, uint64_t **memory)
{
    *memory = device_allocate(run->stream, (size_t)(LEAD_WORDS + words) * sizeof **memory);
    return *memory != NULL ? *memory + LEAD_WORDS - (uintptr_t)*memory % 64 / sizeof **memory : NULL;
}

static bool is_transposed(const life_world *world)
{
    return world->transposed.grid.words != NULL;
}

static life_board *advanced_board(life_world *world)
{
    return is_transposed(world) ? &world->transposed : &world->board;
}

static life_board board_of(const life_world *world, job_run *run, int64_t width, int64_t height)
{
    const life_spec *const spec = run->spec->own;
    const bool torus = spec->boundary.value == LIFE_TORUS;
    return (life_board){
        .grid = {NULL, world->backend->pitch(width, torus), width, height,
                 life_rule_planes(&spec->transitions)},
        .rule = life_compile(&spec->transitions),
        .torus = torus,
        .stream = run->stream,
    };
}

static bool make_boards(life_world *world, job_run *run)
{
    const life_spec *const spec = run->spec->own;
    life_board *const board = &world->board;
    *board = board_of(world, run, spec->width.value, spec->height.value);
    board->grid.words = allocate_words(run, life_grid_words(&board->grid), &world->memory[0]);
    if (life_is_narrow(spec)) {
        world->transposed = board_of(world, run, spec->height.value, spec->width.value);
        world->transposed.grid.words =
            allocate_words(run, life_grid_words(&world->transposed.grid), &world->memory[1]);
    }
    life_board *const advanced = advanced_board(world);
    world->stepper = world->backend->choose_stepper(advanced);
    advanced->spare = allocate_words(run, world->stepper->spare_words(&advanced->grid), &world->memory[2]);
    if (advanced->spare == NULL) {
        return false; /* a stream's failure is sticky, so this covers the earlier allocations too */
    }

    world->band = board->grid;
    world->band.height =
        lesser(divide_up(BAND_WORDS, board->grid.pitch * board->grid.planes), board->grid.height);
    world->band.words = run_allocate(run, (int64_t)bytes_of_rows(&world->band, world->band.height), 1);
    return world->band.words != NULL;
}

bool life_world_create(life_world *world, job_run *run)
{
    const life_spec *const spec = run->spec->own;
    world->backend = BACKENDS[run->stream->owner->type];
    if (!make_boards(world, run)) {
        return false;
    }
    return spec->pattern.origin != ABSENT ? life_paint_pattern(world->backend, &world->board, run)
                                          : make_soup(world, run);
}

void life_world_destroy(life_world *world, job_run *run)
{
    for (size_t k = 0; k < COUNT_OF(world->memory); k++) {
        device_release(world->board.stream, world->memory[k]);
    }
    run_free(run, world->band.words);
}

life_board *life_world_packed(life_world *world)
{
    if (!world->packed && is_transposed(world)) {
        world->backend->transpose(&world->board, &world->transposed.grid);
    }
    if (!world->packed && world->stepper->pack != NULL) {
        world->stepper->pack(advanced_board(world));
    }
    world->packed = true;
    return advanced_board(world);
}

const life_board *life_world_unpacked(life_world *world)
{
    if (world->packed && world->stepper->unpack != NULL) {
        world->stepper->unpack(advanced_board(world));
    }
    if (world->packed && is_transposed(world)) {
        world->backend->transpose(&world->transposed, &world->board.grid);
    }
    world->packed = false;
    return &world->board;
}

bool life_world_stats(life_world *world, job_run *run, life_stats *stats)
{
    const life_board *const board = life_world_unpacked(world);
    life_stats *const total = device_allocate(board->stream, sizeof *total);
    if (total == NULL) {
        return false;
    }
    *stats = life_stats_empty();
    device_write(board->stream, total, stats, sizeof *stats);
    life_rows rows = piece_from(&board->grid, 0);
    for (; rows.count > 0 && run_keep_going(run); rows = piece_from(&board->grid, rows.top + rows.count)) {
        world->backend->add_stats(board, rows, total);
    }
    const bool read = rows.count == 0 && device_read(board->stream, stats, total, sizeof *stats);
    device_release(board->stream, total);
    return read;
}

static bool transfer_band(const life_grid *band, int64_t rows, checkpoint *saved)
{
    const int64_t words = life_row_words(band);
    for (int64_t k = 0; k < rows * band->planes; k++) {
        uint64_t *const row = band->words + k * band->pitch;
        row[words - 1] &= low_bits(band->width - 64 * (words - 1));
        if (!checkpoint_host(saved, row, (size_t)words * sizeof *row)) {
            return false;
        }
    }
    return true;
}

bool life_world_transfer(life_world *world, job_run *run, checkpoint *saved)
{
    const life_grid *const grid = &life_world_unpacked(world)->grid;
    const life_grid *const band = &world->band;
    const bool is_restoring = checkpoint_is_restoring(saved);
    memset(band->words, 0, bytes_of_rows(band, band->height)); /* zeroes the padding of restored rows */
    for (int64_t top = 0; top < grid->height; top += band->height) {
        const int64_t rows = lesser(band->height, grid->height - top);
        uint64_t *const on_device = life_grid_row(grid, top, 0);
        if (!is_restoring && !device_read(run->stream, band->words, on_device, bytes_of_rows(band, rows))) {
            return false;
        }
        if (!transfer_band(band, rows, saved)) {
            return false;
        }
        if (is_restoring) {
            device_write(run->stream, on_device, band->words, bytes_of_rows(band, rows));
        }
    }
    return device_wait(run->stream);
}

bool life_world_visit(life_world *world, job_run *run, int64_t top, int64_t bottom, life_band_visitor *visit,
                      void *context)
{
    const life_grid *const grid = &life_world_unpacked(world)->grid;
    life_grid band = world->band;
    for (int64_t first = top; first < bottom; first += band.height) {
        band.height = lesser(band.height, bottom - first);
        if (!run_keep_going(run) ||
            !device_read(run->stream, band.words, life_grid_row(grid, first, 0),
                         bytes_of_rows(&band, band.height)) ||
            !visit(context, &band, first)) {
            return false;
        }
    }
    return true;
}
