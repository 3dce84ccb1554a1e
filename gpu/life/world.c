#include "gpu/life/world.h"

#include "protocol/life/pattern.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    LEAD_WORDS = 32, /* before each buffer; a whole number of any device's cache lines */
    BAND_WORDS = 1 << 17,
    PIECE_WORDS = 1 << 22 /* sown or counted between two looks for a cancel: under a second on one core */
};

static const life_backend *const BACKENDS[DEVICE_BACKENDS] = {
#ifdef GPUSIM_CUDA
    [BACKEND_CUDA] = &LIFE_ON_CUDA,
#endif
    [BACKEND_CPU] = &LIFE_ON_CPU,
};

static size_t bytes_of_rows(const life_grid *grid, int64_t rows)
{
    return (size_t)(grid->pitch * rows) * sizeof *grid->words;
}

/* Paints a pattern's runs, which come row by row, into the band, and sends each band that has any. */
typedef struct {
    life_world *world;
    point_field at;
    int64_t band_top; /* -1 while the band is empty */
} band_painter;

static void send_band(band_painter *painter)
{
    const life_board *const board = &painter->world->board;
    const life_grid *const band = &painter->world->band;
    if (painter->band_top >= 0) {
        const size_t bytes =
            bytes_of_rows(band, lesser(band->height, board->grid.height - painter->band_top));
        device_write(board->stream, board->grid.words + painter->band_top * band->pitch, band->words, bytes);
        memset(band->words, 0, bytes);
    }
}

static void paint_run(void *context, int64_t x, int64_t y, int64_t length)
{
    band_painter *const painter = context;
    const life_grid *const band = &painter->world->band;
    x += painter->at.x;
    y += painter->at.y;
    if (x < 0 || x + length > band->width || y < 0 || y >= painter->world->board.grid.height) {
        return; /* only if the file has changed since the spec was resolved */
    }
    if (painter->band_top < 0 || y >= painter->band_top + band->height) {
        send_band(painter);
        painter->band_top = y;
    }
    uint64_t *const row = band->words + (y - painter->band_top) * band->pitch;
    for (int64_t index = x / 64; 64 * index < x + length; index++) {
        row[index] |= low_bits(x + length - 64 * index) & ~low_bits(x - 64 * index);
    }
}

static bool paint_pattern(life_world *world, job_run *run)
{
    const life_spec *const spec = run->spec->own;
    band_painter bands = {world, spec->at, -1};
    const life_painter painter = {paint_run, &bands};
    const source_location location = job_input(run->inputs, "pattern", &spec->pattern);
    life_pattern pattern;
    const bool read = life_pattern_read(&location, &painter, &pattern, &run->why);
    send_band(&bands);
    return read;
}

static life_rows piece_from(const life_grid *grid, int64_t top)
{
    return (life_rows){top, lesser(divide_up(PIECE_WORDS, grid->pitch), grid->height - top)};
}

static bool sow_soup(life_world *world, job_run *run)
{
    const life_spec *const spec = run->spec->own;
    const life_soup soup = {spec->seed.value, (uint64_t)ceil(spec->density.value * 0x1p32)};
    const life_grid *const grid = &world->board.grid;
    for (life_rows rows = piece_from(grid, 0); rows.count > 0;
         rows = piece_from(grid, rows.top + rows.count)) {
        if (!run_keep_going(run)) {
            return false;
        }
        world->backend->sow(&world->board, rows, soup);
    }
    return true;
}

static bool allocate(life_world *world, job_run *run)
{
    life_board *const board = &world->board;
    const int64_t words[2] = {board->grid.pitch * board->grid.height,
                              world->stepper->spare_words(&board->grid)};
    for (int k = 0; k < 2; k++) {
        world->memory[k] = device_allocate(run->stream, (size_t)(LEAD_WORDS + words[k]) * sizeof(uint64_t));
        if (world->memory[k] == NULL) {
            return false;
        }
    }
    board->grid.words = world->memory[0] + LEAD_WORDS;
    board->spare = world->memory[1] + LEAD_WORDS;

    world->band = board->grid;
    world->band.height = lesser(divide_up(BAND_WORDS, board->grid.pitch), board->grid.height);
    world->band.words = calloc(1, bytes_of_rows(&world->band, world->band.height));
    return world->band.words != NULL ||
           fail(&run->why, FAIL_OUT_OF_MEMORY, NULL, "the host has no memory for a row of the grid");
}

bool life_world_create(life_world *world, job_run *run)
{
    const life_spec *const spec = run->spec->own;
    const bool torus = spec->boundary.value == LIFE_TORUS;
    world->backend = BACKENDS[run->stream->owner->type];
    world->board = (life_board){
        .grid = {NULL, world->backend->pitch(spec->width.value, torus), spec->width.value,
                 spec->height.value},
        .table = life_table_of(spec->transitions.born, spec->transitions.survives),
        .torus = torus,
        .stream = run->stream,
    };
    world->stepper = world->backend->choose_stepper(&world->board);
    if (!allocate(world, run)) {
        return false;
    }
    return spec->pattern.origin != ABSENT ? paint_pattern(world, run) : sow_soup(world, run);
}

void life_world_destroy(life_world *world)
{
    device_release(world->board.stream, world->memory[0]);
    device_release(world->board.stream, world->memory[1]);
    free(world->band.words);
}

life_board *life_world_packed(life_world *world)
{
    if (!world->packed) {
        world->stepper->pack(&world->board);
        world->packed = true;
    }
    return &world->board;
}

const life_board *life_world_unpacked(life_world *world)
{
    if (world->packed) {
        world->stepper->unpack(&world->board);
        world->packed = false;
    }
    return &world->board;
}

bool life_world_census(life_world *world, job_run *run, life_census *census)
{
    const life_board *const board = life_world_unpacked(world);
    life_census *const total = device_allocate(board->stream, sizeof *total);
    if (total == NULL) {
        return false;
    }
    *census = life_census_empty();
    device_write(board->stream, total, census, sizeof *census);
    life_rows rows = piece_from(&board->grid, 0);
    for (; rows.count > 0 && run_keep_going(run); rows = piece_from(&board->grid, rows.top + rows.count)) {
        world->backend->add_census(board, rows, total);
    }
    const bool read = rows.count == 0 && device_read(board->stream, census, total, sizeof *census);
    device_release(board->stream, total);
    return read;
}

static bool transfer_band(const life_grid *band, int64_t rows, checkpoint *saved)
{
    const int64_t words = life_row_words(band);
    for (int64_t y = 0; y < rows; y++) {
        uint64_t *const row = band->words + y * band->pitch;
        row[words - 1] = life_grid_word(band, y, words - 1);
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
    memset(band->words, 0, bytes_of_rows(band, band->height)); /* which is the padding of a restored row */
    for (int64_t top = 0; top < grid->height; top += band->height) {
        const int64_t rows = lesser(band->height, grid->height - top);
        uint64_t *const on_device = grid->words + top * grid->pitch;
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

bool life_world_visit(life_world *world, job_run *run, int64_t top, int64_t bottom, life_row_visitor *visit,
                      void *context)
{
    const life_grid *const grid = &life_world_unpacked(world)->grid;
    const life_grid *const band = &world->band;
    for (int64_t first = top; first < bottom; first += band->height) {
        const int64_t rows = lesser(band->height, bottom - first);
        if (!run_keep_going(run) || !device_read(run->stream, band->words, grid->words + first * grid->pitch,
                                                 bytes_of_rows(band, rows))) {
            return false;
        }
        for (int64_t k = 0; k < rows; k++) {
            const life_grid row = {band->words + k * band->pitch, band->pitch, band->width, 1};
            visit(context, &row, first + k);
        }
    }
    return true;
}
