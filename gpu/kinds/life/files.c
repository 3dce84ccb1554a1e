#include "gpu/kinds/life/files.h"

#include "protocol/formats/npy.h"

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
    return life_world_visit(world, run, 0, world->area.height, write_band_of_cells, &writer);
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
    const int64_t shape[] = {world->area.height, world->area.width};
    npy_write_header(file, "|u1", shape, 2);
    return write_cells(world, run, file, false);
}
