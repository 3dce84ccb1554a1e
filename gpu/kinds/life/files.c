#include "gpu/kinds/life/files.h"

#include "gpu/runtime/picture_file.h"
#include "protocol/formats/npy.h"

#include <math.h>

enum {
    BUFFER_CELLS = 1 << 14
};

/* Writes a byte for each cell: its state, or as text '.' for state 0 and '#' for any other. */
typedef struct {
    FILE *file;
    bool as_text;
    uint64_t eights[256]; /* for each eight cells, bytes of 0 and 1 */
} cell_writer;

static uint64_t bytes_of_cells(const cell_writer *writer, const life_grid *grid, int64_t x, int64_t y)
{
    static const uint64_t EACH_BYTE = UINT64_MAX / 0xFF;
    if (writer->as_text) {
        const uint64_t occupied = writer->eights[life_occupied_word(grid, y, x / 64) >> x % 64 & 0xFF];
        return '.' * EACH_BYTE - ('.' - '#') * occupied;
    }
    uint64_t states = 0;
    for (int plane = 0; plane < grid->planes; plane++) {
        states |= writer->eights[life_grid_row(grid, y, plane)[x / 64] >> x % 64 & 0xFF] << plane;
    }
    return states;
}

static void write_row_of_cells(const cell_writer *writer, const life_grid *grid, int64_t y)
{
    for (int64_t first = 0; first < grid->width; first += BUFFER_CELLS) {
        uint64_t bytes[BUFFER_CELLS / 8];
        const int64_t count = lesser(BUFFER_CELLS, grid->width - first);
        for (int64_t x = 0; x < count; x += 8) {
            bytes[x / 8] = bytes_of_cells(writer, grid, first + x, y);
        }
        fwrite(bytes, 1, (size_t)count, writer->file);
    }
    if (writer->as_text) {
        fputc('\n', writer->file);
    }
}

static bool write_band_of_cells(void *context, const life_grid *band, int64_t top)
{
    (void)top;
    for (int64_t y = 0; y < band->height; y++) {
        write_row_of_cells(context, band, y);
    }
    return true;
}

static bool write_cells(life_world *world, job_run *run, FILE *file, bool as_text)
{
    cell_writer writer = {.file = file, .as_text = as_text};
    for (int cells = 0; cells < 256; cells++) {
        for (int k = 0; k < 8; k++) {
            ((uint8_t *)&writer.eights[cells])[k] = cells >> k & 1;
        }
    }
    return life_world_visit(world, run, 0, world->board.grid.height, write_band_of_cells, &writer);
}

bool life_write_text(life_world *world, job_run *run, int output)
{
    FILE *const file = run_output(run, output);
    return file != NULL && write_cells(world, run, file, true);
}

bool life_write_npy(life_world *world, job_run *run)
{
    FILE *const file = run_output(run, LIFE_FINAL_NPY);
    if (file == NULL) {
        return false;
    }
    const int64_t shape[] = {world->board.grid.height, world->board.grid.width};
    npy_write_header(file, "|u1", shape, 2);
    return write_cells(world, run, file, false);
}

/*
 * From night blue to pale gold, rising fast at first, since most grids are sparse. Dying cells need colours
 * between those, so that their states can be told apart.
 */
static void fill_palette(picture_palette *palette, int states)
{
    static const double DEAD[3] = {13, 17, 33};
    static const double ALIVE[3] = {255, 236, 170};
    picture_fill_uniform_palette(palette);
    for (int share = 0; share < (states > 2 ? 1 : 256); share++) {
        const double brightness = pow(share / 255.0, 0.4);
        for (int k = 0; k < 3; k++) {
            palette->rgb[share][k] = (uint8_t)lround(DEAD[k] + (ALIVE[k] - DEAD[k]) * brightness);
        }
    }
}

static bool draw_picture(const life_world *world, const life_board *board, job_run *run, life_picture picture)
{
    const int64_t rows = divide_up(PICTURE_PIXELS_AT_A_TIME, picture.width);
    for (int64_t top = 0; top < picture.height; top += rows) {
        if (!run_keep_going(run)) {
            return false;
        }
        world->backend->draw(board, picture, top, lesser(top + rows, picture.height));
    }
    return true;
}

bool life_write_png(life_world *world, job_run *run)
{
    const life_spec *const spec = run->spec->own;
    const life_board *const board = life_world_unpacked(world);
    const picture_size size = picture_size_of(spec->width.value, spec->height.value, spec->image_size.value);
    uint8_t *const pixels = device_allocate(run->stream, (size_t)(size.width * size.height));
    if (pixels == NULL) {
        return false;
    }
    const life_picture picture = {pixels, size.width, size.height, board->rule.states};
    picture_palette palette;
    fill_palette(&palette, board->rule.states);
    const bool written = draw_picture(world, board, run, picture) &&
                         run_write_picture(run, LIFE_FINAL_PNG, pixels, size, &palette);
    device_release(run->stream, pixels);
    return written;
}
