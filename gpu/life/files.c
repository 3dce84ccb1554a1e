#include "gpu/life/files.h"

#include "protocol/npy.h"
#include "protocol/picture.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum {
    RLE_LINE = 70,
    STATE_LETTERS = 24,
    CELLS_AT_A_TIME = 1 << 14
};

/* Writes a byte for each cell: its state, or as text '.' for state 0 and '#' for any other. */
typedef struct {
    FILE *file;
    bool as_text;
    uint64_t eights[256]; /* for each eight cells, bytes of 0 and 1 */
} cell_writer;

static uint64_t bytes_of_cells(const cell_writer *writer, const life_grid *row, int64_t x)
{
    static const uint64_t EACH_BYTE = UINT64_MAX / 0xFF;
    if (writer->as_text) {
        const uint64_t occupied = writer->eights[life_occupied_word(row, 0, x / 64) >> x % 64 & 0xFF];
        return '.' * EACH_BYTE - ('.' - '#') * occupied;
    }
    uint64_t states = 0;
    for (int plane = 0; plane < row->planes; plane++) {
        states |= writer->eights[life_grid_row(row, 0, plane)[x / 64] >> x % 64 & 0xFF] << plane;
    }
    return states;
}

static void write_row_of_cells(void *context, const life_grid *row, int64_t y)
{
    (void)y;
    const cell_writer *const writer = context;
    for (int64_t first = 0; first < row->width; first += CELLS_AT_A_TIME) {
        uint64_t bytes[CELLS_AT_A_TIME / 8];
        const int64_t count = lesser(CELLS_AT_A_TIME, row->width - first);
        for (int64_t x = 0; x < count; x += 8) {
            bytes[x / 8] = bytes_of_cells(writer, row, first + x);
        }
        fwrite(bytes, 1, (size_t)count, writer->file);
    }
    if (writer->as_text) {
        fputc('\n', writer->file);
    }
}

static bool write_cells(life_world *world, job_run *run, FILE *file, bool as_text)
{
    cell_writer writer = {.file = file, .as_text = as_text};
    for (int cells = 0; cells < 256; cells++) {
        for (int k = 0; k < 8; k++) {
            ((uint8_t *)&writer.eights[cells])[k] = cells >> k & 1;
        }
    }
    return life_world_visit(world, run, 0, world->board.grid.height, write_row_of_cells, &writer);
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

typedef struct {
    FILE *file;
    int64_t left;
    int64_t y;  /* the row that the text has reached */
    int column; /* of the text */
} rle_writer;

/* By hand, since printf would be most of the time of a large file. */
static void write_run(rle_writer *writer, int64_t length, char prefix, char tag)
{
    if (length == 0) {
        return;
    }
    char backwards[24] = {tag, prefix};
    int size = prefix != '\0' ? 2 : 1;
    for (int64_t rest = length > 1 ? length : 0; rest > 0; rest /= 10) {
        backwards[size++] = (char)('0' + rest % 10);
    }
    if (writer->column + size > RLE_LINE) {
        putc_unlocked('\n', writer->file);
        writer->column = 0;
    }
    writer->column += size;
    while (size > 0) {
        putc_unlocked(backwards[--size], writer->file);
    }
}

/* With more than two states, they are '.', 'A' to 'X', "pA" to "pX", and so on. */
static void write_states(rle_writer *writer, int64_t length, int state, bool has_many)
{
    if (!has_many || state == 0) {
        write_run(writer, length, '\0', (has_many ? "." : "bo")[state]);
        return;
    }
    const int round = (state - 1) / STATE_LETTERS;
    write_run(writer, length, (char)(round > 0 ? 'o' + round : '\0'),
              (char)('A' + (state - 1) % STATE_LETTERS));
}

/* The first cell from x on that is not in this state, or the row's width. */
static int64_t end_of_run(const life_grid *row, int64_t x, int state)
{
    for (int64_t index = x / 64; index < life_row_words(row); index++) {
        uint64_t others = 0;
        for (int plane = 0; plane < row->planes; plane++) {
            others |= life_grid_row(row, 0, plane)[index] ^ -(uint64_t)(state >> plane & 1);
        }
        others &= ~low_bits(x - 64 * index);
        if (others != 0) {
            return lesser(64 * index + lowest_bit(others), row->width);
        }
    }
    return row->width;
}

static void write_row_of_runs(void *context, const life_grid *row, int64_t y)
{
    rle_writer *const writer = context;
    for (int64_t x = writer->left; x < row->width;) {
        const int state = life_grid_cell(row, x, 0);
        const int64_t end = end_of_run(row, x, state);
        if (state != 0 || end < row->width) {
            write_run(writer, y - writer->y, '\0', '$');
            writer->y = y;
            write_states(writer, end - x, state, row->planes > 1);
        }
        x = end;
    }
}

bool life_write_rle(life_world *world, job_run *run, const life_census *census)
{
    FILE *const file = run_output(run, LIFE_FINAL_RLE);
    if (file == NULL) {
        return false;
    }
    const life_spec *const spec = run->spec->own;
    const life_grid *const grid = &world->board.grid;
    const life_census nothing = {.left = 0, .top = 0, .right = -1, .bottom = -1};
    const life_census *const box = census->population > 0 ? census : &nothing;

    fprintf(file, "#CXRLE Pos=%" PRId64 ",%" PRId64 "\n", box->left - grid->width / 2,
            box->top - grid->height / 2);
    fprintf(file, "x = %" PRId64 ", y = %" PRId64, box->right - box->left + 1, box->bottom - box->top + 1);
    fprintf(file, ", rule = %s:%c%" PRId64 ",%" PRId64 "\n", spec->rule_name.text,
            world->board.torus ? 'T' : 'P', grid->width, grid->height);

    rle_writer writer = {.file = file, .left = box->left, .y = box->top};
    const bool written = life_world_visit(world, run, box->top, box->bottom + 1, write_row_of_runs, &writer);
    write_run(&writer, 1, '\0', '!');
    fputc('\n', file);
    return written;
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

static bool fetch_picture(life_world *world, picture_size size, uint8_t *pixels)
{
    const life_board *const board = life_world_unpacked(world);
    const size_t bytes = (size_t)(size.width * size.height);
    const life_picture picture = {device_allocate(board->stream, bytes), size.width, size.height,
                                  board->law.states};
    if (picture.pixels == NULL) {
        return false;
    }
    world->backend->draw(board, picture);
    const bool read = device_read(board->stream, pixels, picture.pixels, bytes);
    device_release(board->stream, picture.pixels);
    return read;
}

bool life_write_png(life_world *world, job_run *run)
{
    const life_spec *const spec = run->spec->own;
    const picture_size size = picture_size_of(spec->width.value, spec->height.value, spec->image_size.value);
    uint8_t *const pixels = malloc((size_t)(size.width * size.height));
    if (pixels == NULL) {
        return fail(&run->why, FAIL_OUT_OF_MEMORY, NULL,
                    "the host has no memory for the picture; ask for a smaller image_size");
    }
    picture_palette palette;
    fill_palette(&palette, world->board.law.states);
    FILE *const file = run_output(run, LIFE_FINAL_PNG);
    const bool written = file != NULL && fetch_picture(world, size, pixels) &&
                         picture_write(file, pixels, size, &palette, &run->why);
    free(pixels);
    return written;
}
