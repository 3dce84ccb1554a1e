/* final.rle. Pieces of the grid become text on several cores, which is then joined and broken into lines. */
#include "gpu/kinds/life/files.h"

#include "gpu/runtime/parallel_chunks.h"
#include "protocol/base/memory.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

enum {
    RLE_LINE = 70,
    STATE_LETTERS = 24,
    PIECE_WORDS = 1 << 11, /* some whole rows, or a chunk of one */
    CHUNK_CELLS = 64 * PIECE_WORDS,
    NO_ROW = -1
};

/* Of the rows in which a piece has runs. */
typedef struct {
    int64_t first;
    int64_t last;
} row_range;

typedef struct {
    job_run *run;
    FILE *file;
    int64_t left;
    int64_t y;     /* the row that the text has reached */
    size_t column; /* of the text */

    life_grid band;
    int64_t band_top;
    int64_t piece_rows;
    int64_t chunks; /* in a row */
    row_range *ranges;
} rle_writer;

/* By hand, since printf would be most of the time of a large file. */
static void write_run(FILE *text, int64_t length, char prefix, char tag)
{
    char backwards[24] = {tag, prefix};
    int size = prefix != '\0' ? 2 : 1;
    for (int64_t rest = length > 1 ? length : 0; rest > 0; rest /= 10) {
        backwards[size++] = (char)('0' + rest % 10);
    }
    while (size > 0) {
        putc_unlocked(backwards[--size], text);
    }
}

/* With more than two states, they are '.', 'A' to 'X', "pA" to "pX", and so on. */
static void write_states(FILE *text, int64_t length, int state, bool has_many)
{
    if (!has_many || state == 0) {
        write_run(text, length, '\0', (has_many ? "." : "bo")[state]);
        return;
    }
    const int round = (state - 1) / STATE_LETTERS;
    write_run(text, length, (char)(round > 0 ? 'o' + round : '\0'),
              (char)('A' + (state - 1) % STATE_LETTERS));
}

static bool ends_a_run(char letter)
{
    return !isdigit((unsigned char)letter) && letter < 'p';
}

/* The first cell from x on that is not in this state, or `limit`. */
static int64_t end_of_run(const life_grid *grid, int64_t x, int64_t y, int state, int64_t limit)
{
    for (int64_t index = x / 64; 64 * index < limit; index++) {
        uint64_t others = 0;
        for (int plane = 0; plane < grid->planes; plane++) {
            others |= life_grid_row(grid, y, plane)[index] ^ -(uint64_t)(state >> plane & 1);
        }
        others &= ~low_bits(x - 64 * index);
        if (others != 0) {
            return lesser(64 * index + lowest_bit(others), limit);
        }
    }
    return limit;
}

static void move_to_row(row_range *rows, int64_t y, FILE *text)
{
    if (rows->first == NO_ROW) {
        rows->first = y;
    } else if (y > rows->last) {
        write_run(text, y - rows->last, '\0', '$');
    }
    rows->last = y;
}

/* A run belongs to the piece in which it begins. */
static void make_piece(void *context, int64_t piece, FILE *text)
{
    const rle_writer *const writer = context;
    const life_grid band = writer->band;
    const int64_t top = piece / writer->chunks * writer->piece_rows;
    const int64_t left = writer->left + piece % writer->chunks * CHUNK_CELLS;
    const int64_t right = lesser(left + CHUNK_CELLS, band.width);
    row_range rows = {NO_ROW, NO_ROW};
    for (int64_t y = top; y < lesser(top + writer->piece_rows, band.height); y++) {
        int64_t x = left > writer->left
                        ? end_of_run(&band, left, y, life_grid_cell(&band, left - 1, y), right)
                        : left;
        while (x < right) {
            const int state = life_grid_cell(&band, x, y);
            const int64_t end = end_of_run(&band, x, y, state, band.width);
            if (state != 0 || end < band.width) {
                move_to_row(&rows, y, text);
                write_states(text, end - x, state, band.planes > 1);
            }
            x = end;
        }
    }
    writer->ranges[piece] = rows;
}

static void add_to_lines(rle_writer *writer, const char *runs, size_t length)
{
    while (writer->column + length > RLE_LINE) {
        size_t fitting = RLE_LINE - writer->column;
        while (fitting > 0 && !ends_a_run(runs[fitting - 1])) {
            fitting--;
        }
        fwrite_unlocked(runs, 1, fitting, writer->file);
        putc_unlocked('\n', writer->file);
        writer->column = 0;
        runs += fitting;
        length -= fitting;
    }
    fwrite_unlocked(runs, 1, length, writer->file);
    writer->column += length;
}

static void take_piece(void *context, int64_t piece, const void *text, size_t length)
{
    rle_writer *const writer = context;
    const row_range rows = writer->ranges[piece];
    const int64_t down = writer->band_top + rows.first - writer->y;
    if (down > 0) {
        char run[24];
        add_to_lines(writer, run, (size_t)snprintf(run, sizeof run, "%.0" PRId64 "$", down > 1 ? down : 0));
    }
    add_to_lines(writer, text, length);
    writer->y = writer->band_top + rows.last;
}

static bool write_band(void *context, const life_grid *band, int64_t top)
{
    rle_writer *const writer = context;
    writer->band = *band;
    writer->band_top = top;
    writer->piece_rows = divide_up(PIECE_WORDS, band->pitch * band->planes);
    writer->chunks = divide_up(band->width - writer->left, CHUNK_CELLS);
    const int64_t pieces = divide_up(band->height, writer->piece_rows) * writer->chunks;
    writer->ranges = must_allocate((size_t)pieces * sizeof *writer->ranges);
    const bool is_written = run_parallel_chunks(writer->run, pieces, make_piece, take_piece, writer);
    free(writer->ranges);
    return is_written;
}

bool life_write_rle(life_world *world, job_run *run, const life_stats *stats)
{
    FILE *const file = run_output(run, LIFE_FINAL_RLE);
    if (file == NULL) {
        return false;
    }
    const life_spec *const spec = run->spec->own;
    const life_grid *const grid = &world->board.grid;
    const life_stats nothing = {.left = 0, .top = 0, .right = -1, .bottom = -1};
    const life_stats *const box = stats->population > 0 ? stats : &nothing;

    const int64_t left = world->is_plane ? world->area.left : box->left - grid->width / 2;
    const int64_t top = world->is_plane ? world->area.top : box->top - grid->height / 2;
    fprintf(file, "#CXRLE Pos=%" PRId64 ",%" PRId64 "\n", left, top);
    fprintf(file, "x = %" PRId64 ", y = %" PRId64, box->right - box->left + 1, box->bottom - box->top + 1);
    fprintf(file, ", rule = %s", spec->rule_name.text);
    if (!world->is_plane) {
        fprintf(file, ":%c%" PRId64 ",%" PRId64, world->board.torus ? 'T' : 'P', grid->width, grid->height);
    }
    fputc('\n', file);

    rle_writer writer = {run, file, .left = box->left, .y = box->top};
    const bool written = life_world_visit(world, run, box->top, box->bottom + 1, write_band, &writer);
    add_to_lines(&writer, "!", 1);
    fputc('\n', file);
    return written;
}
