#include "protocol/formats/fs.h"

#include "protocol/base/number.h"
#include "protocol/base/portable.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    FIRST_CAPACITY = 4096 /* cells; a header alone must not make the reader allocate much */
};

typedef struct {
    char text[FS_MAX_NAME_BYTES + 1];
} word;

typedef struct {
    source in;
    const source_location *file;
    fs_header *header;
    double *cells;
    int64_t capacity;
    failure *why;
} fs_reader;

/* Skips blank lines and comments, and returns whether anything follows them. */
static bool find_line(source *in)
{
    while (source_skip_to_text(in) && source_peek(in) == '#') {
        source_skip_line(in);
    }
    return source_peek(in) != SOURCE_END;
}

static bool is_line_end(int byte)
{
    return byte == '\n' || byte == SOURCE_END;
}

static bool line_has_more(source *in)
{
    source_skip_blanks(in);
    return !is_line_end(source_peek(in));
}

static bool ends_word(int byte, bool is_quoted)
{
    return is_line_end(byte) || (is_quoted ? byte == '"' : byte == ' ' || byte == '\t');
}

static bool read_word(source *in, word *next, failure *why)
{
    const bool is_quoted = source_peek(in) == '"';
    if (is_quoted) {
        source_take(in);
    }
    size_t length = 0;
    while (!ends_word(source_peek(in), is_quoted)) {
        if (source_peek(in) == '\0') {
            return source_refuse_zero(in, why);
        }
        if (length == FS_MAX_NAME_BYTES) {
            return source_fail(in, why,
                               "'%.20s...' is too long; the fields of a .fs file are separated by spaces",
                               next->text);
        }
        next->text[length++] = (char)source_take(in);
        next->text[length] = '\0';
    }
    next->text[length] = '\0';
    if (is_quoted && source_peek(in) != '"') {
        return source_fail(in, why, "a name has no closing quote");
    }
    if (is_quoted) {
        source_take(in);
    }
    return true;
}

/* ---- The header ---- */

/* Other programs write the cells alone, and those can pass for sizes. */
#define LACKS_HEADER "; if this line has the cells, add one before it with n + 1 for each deme"

static bool add_side(source *in, fs_header *header, const word *side, failure *why)
{
    whole_number number;
    const number_status status = number_read_whole(side->text, &number);
    if (status != NUMBER_OK && status != NUMBER_OVERFLOW) {
        return source_fail(
            in, why, "expected dadi's header, such as 21 17 unfolded \"west\" \"east\", but found '%.60s'",
            side->text);
    }
    if (status == NUMBER_OK && (number.negative || number.magnitude < 2)) {
        return source_fail(in, why,
                           "the header must give each deme's chromosomes plus 1, which is at least 2, not "
                           "%.60s" LACKS_HEADER,
                           side->text);
    }
    if (header->axis_count == FS_MAX_AXES) {
        fail(why, FAIL_TOO_LARGE, NULL, "the header gives more than %d axes" LACKS_HEADER, FS_MAX_AXES);
        return source_blame_line(in, why);
    }
    if (status == NUMBER_OVERFLOW || number.magnitude > (uint64_t)(FS_MAX_CELLS / header->cells)) {
        fail(why, FAIL_TOO_LARGE, NULL, "the header gives more than 2^24 cells" LACKS_HEADER);
        return source_blame_line(in, why);
    }
    header->sides[header->axis_count++] = (int64_t)number.magnitude;
    header->cells *= (int64_t)number.magnitude;
    return true;
}

static bool read_names(source *in, fs_header *header, failure *why)
{
    int64_t count = 0;
    for (word name; line_has_more(in); count++) {
        if (!read_word(in, &name, why)) {
            return false;
        }
        if (!text_is_utf8(name.text)) {
            return source_fail(in, why, "the name '%.60s' is not UTF-8", name.text);
        }
        if (count < header->axis_count) {
            snprintf(header->names[count], sizeof header->names[count], "%s", name.text);
        }
    }
    header->has_names = count > 0;
    return count == 0 || count == header->axis_count ||
           source_fail(in, why, "the header has %d size%s but %" PRId64 " name%s", header->axis_count,
                       header->axis_count == 1 ? "" : "s", count, count == 1 ? "" : "s");
}

static bool read_header(source *in, fs_header *header, failure *why)
{
    *header = (fs_header){.cells = 1};
    if (!find_line(in)) {
        return source_fail(in, why, "the file has no spectrum");
    }
    for (word next; line_has_more(in);) {
        if (!read_word(in, &next, why)) {
            return false;
        }
        header->is_folded = strcasecmp(next.text, "folded") == 0;
        if (header->axis_count > 0 && (header->is_folded || strcasecmp(next.text, "unfolded") == 0)) {
            return read_names(in, header, why);
        }
        if (!add_side(in, header, &next, why)) {
            return false;
        }
    }
    return true;
}

bool fs_read_header(const source_location *file, fs_header *header, failure *why)
{
    source in;
    if (!source_open(&in, file, why)) {
        return false;
    }
    const bool is_read = read_header(&in, header, why);
    return source_close(&in, why) && is_read;
}

/* ---- The cells ---- */

static phrase joined(const int64_t *numbers, int count, const char *separator)
{
    phrase list = {""};
    for (int i = 0; i < count; i++) {
        const size_t used = strlen(list.text);
        snprintf(list.text + used, sizeof list.text - used, "%s%" PRId64, i > 0 ? separator : "", numbers[i]);
    }
    return list;
}

phrase fs_name_chromosomes(const fs_header *header)
{
    int64_t chromosomes[FS_MAX_AXES] = {0};
    for (int axis = 0; axis < header->axis_count; axis++) {
        chromosomes[axis] = header->sides[axis] - 1;
    }
    return joined(chromosomes, header->axis_count, " x ");
}

phrase fs_name_cell(const fs_header *header, int64_t cell)
{
    int64_t copies[FS_MAX_AXES] = {0};
    for (int axis = header->axis_count - 1; axis >= 0; axis--) {
        copies[axis] = cell % header->sides[axis];
        cell /= header->sides[axis];
    }
    phrase name;
    snprintf(name.text, sizeof name.text, "[%.200s]", joined(copies, header->axis_count, ", ").text);
    return name;
}

bool fs_is_folded_away(const fs_header *header, int64_t cell)
{
    int64_t excess = 0;
    for (int axis = header->axis_count - 1; axis >= 0 && header->is_folded; axis--) {
        excess += 2 * (cell % header->sides[axis]) - (header->sides[axis] - 1);
        cell /= header->sides[axis];
    }
    return excess > 0;
}

static bool make_room(fs_reader *self, int64_t cell)
{
    if (cell < self->capacity) {
        return true;
    }
    const source_location *const file = self->file;
    const int64_t capacity = lesser(greater(2 * self->capacity, FIRST_CAPACITY), self->header->cells);
    const int64_t added_bytes = (capacity - self->capacity) * (int64_t)sizeof(double);
    if (file->count_memory != NULL && !file->count_memory(file->context, added_bytes, self->why)) {
        return false;
    }
    double *const grown = realloc(self->cells, (size_t)capacity * sizeof *grown);
    if (grown == NULL) {
        return fail(self->why, FAIL_OUT_OF_MEMORY, NULL, "the host has no memory for the spectrum");
    }
    self->cells = grown;
    self->capacity = capacity;
    return true;
}

static bool take_cell(fs_reader *self, int64_t cell, double value)
{
    if (!make_room(self, cell)) {
        return false;
    }
    /* Until the mask has been read, NaN is kept for masked cells, and infinity stands in for it. */
    self->cells[cell] = isnan(value) ? INFINITY : value;
    return true;
}

static bool take_mask(fs_reader *self, int64_t cell, double value)
{
    if (value != 0 && value != 1) {
        return source_fail(&self->in, self->why, "the mask of cell %s must be 0 or 1, not %g",
                           fs_name_cell(self->header, cell).text, value);
    }
    self->cells[cell] = value == 1 ? NAN : self->cells[cell];
    return true;
}

/* Reads a line with a number for each cell. */
static bool read_row(fs_reader *self, const char *what, bool (*take)(fs_reader *, int64_t, double))
{
    source *const in = &self->in;
    int64_t count = 0;
    for (word next; line_has_more(in); count++) {
        if (!read_word(in, &next, self->why)) {
            return false;
        }
        char *end = NULL;
        const double value = strtod(next.text, &end);
        if (end == next.text || *end != '\0') {
            return source_fail(in, self->why, "value %" PRId64 " of the %s, '%.60s', is not a number",
                               count + 1, what, next.text);
        }
        if (count < self->header->cells && !take(self, count, value)) {
            return false;
        }
    }
    return count == self->header->cells ||
           source_fail(in, self->why,
                       "the header's %s needs %" PRId64
                       " values of the %s on this one line, but it has %" PRId64,
                       joined(self->header->sides, self->header->axis_count, " x ").text, self->header->cells,
                       what, count);
}

static bool check_cell(const fs_reader *self, int64_t cell, int64_t line)
{
    const double sites = self->cells[cell];
    const char *fault = NULL;
    if (isinf(sites)) {
        fault = "is not masked, and is NaN or infinite";
    } else if (sites < 0) {
        fault = "is not masked, and is negative";
    } else if (sites > FS_MAX_SITES) {
        fault = "has more than 1e18 sites";
    } else if (sites > 0 && fs_is_folded_away(self->header, cell)) {
        fault = "has sites, but is past half of the sample, and the header says that the spectrum is folded";
    }
    return fault == NULL || fail(self->why, FAIL_INVALID, NULL, "line %" PRId64 ": cell %s %s", line,
                                 fs_name_cell(self->header, cell).text, fault);
}

static bool read_cells(fs_reader *self)
{
    source *const in = &self->in;
    if (!find_line(in)) {
        return source_fail(in, self->why, "the file ends after its header");
    }
    const int64_t line = in->line;
    if (!read_row(self, "spectrum", take_cell) || (find_line(in) && !read_row(self, "mask", take_mask))) {
        return false;
    }
    if (find_line(in)) {
        return source_fail(in, self->why, "there is more after the mask; a file holds one spectrum");
    }
    self->cells[0] = NAN;
    self->cells[self->header->cells - 1] = NAN;
    for (int64_t cell = 0; cell < self->header->cells; cell++) {
        if (!check_cell(self, cell, line)) {
            return false;
        }
        if (fs_is_folded_away(self->header, cell)) {
            self->cells[cell] = 0;
        }
    }
    return true;
}

double *fs_read(const source_location *file, fs_header *header, failure *why)
{
    fs_reader reader = {.file = file, .header = header, .why = why};
    if (!source_open(&reader.in, file, why)) {
        return NULL;
    }
    const bool is_read = read_header(&reader.in, header, why) && read_cells(&reader);
    if (!source_close(&reader.in, why) || !is_read) {
        free(reader.cells);
        return NULL;
    }
    return reader.cells;
}

void fs_free(const source_location *file, const fs_header *header, double *cells)
{
    if (cells != NULL && file->count_memory != NULL) {
        failure unused;
        file->count_memory(file->context, -header->cells * (int64_t)sizeof *cells, &unused);
    }
    free(cells);
}
