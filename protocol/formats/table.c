/* libcsv is fed a line at a time, so it never ends more than one row. */
#include "protocol/formats/table.h"

#include "protocol/base/memory.h"

#include <csv.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_ROW_BYTES = 64 << 20,
    MAX_COLUMNS = 1 << 21,
    CELL_GROWTH_BYTES = 1 << 16
};

struct table {
    source *in;
    failure *why;
    struct csv_parser csv;
    bool has_comments;
    bool knows_separator;
    bool has_failed;
    int header_width; /* 0 until it is read */

    /* The current row. */
    int64_t line;
    bool has_ended;
    int width;
    int filled_width; /* up to its last cell that is not empty */
    uint32_t *starts; /* of its cells in `text` */
    int start_capacity;
    char *text;
    size_t text_bytes;
    size_t text_capacity;
};

static void on_cell(void *bytes, size_t length, void *context)
{
    table *const self = context;
    const char *cell = bytes;
    length = text_trimmed_length(cell, length);
    while (length > 0 && (*cell == ' ' || (length >= 2 && memcmp(cell, TEXT_NO_BREAK_SPACE, 2) == 0))) {
        const size_t blank = *cell == ' ' ? 1 : 2;
        cell += blank;
        length -= blank;
    }
    if (self->width == self->start_capacity) {
        self->start_capacity = 2 * self->width + 1;
        self->starts = must_resize(self->starts, (size_t)self->start_capacity * sizeof *self->starts);
    }
    if (self->text_bytes + length >= self->text_capacity) {
        self->text_capacity = 2 * (self->text_bytes + length + 1);
        self->text = must_resize(self->text, self->text_capacity);
    }
    self->starts[self->width++] = (uint32_t)self->text_bytes;
    self->filled_width = length > 0 ? self->width : self->filled_width;
    memcpy(self->text + self->text_bytes, cell, length);
    self->text_bytes += length;
    self->text[self->text_bytes++] = '\0';
}

static void on_row_end(int terminator, void *context)
{
    (void)terminator;
    ((table *)context)->has_ended = true;
}

/* A spreadsheet quotes only its own separator, so a heading may hold the others. It never holds a tab. */
static unsigned char separator_of(const char *header)
{
    int lead_of_semicolons = 0;
    for (bool is_quoted = false; *header != '\0'; header++) {
        is_quoted ^= *header == '"';
        if (!is_quoted && *header == '\t') {
            return '\t';
        }
        lead_of_semicolons += is_quoted ? 0 : (*header == ';') - (*header == ',');
    }
    return lead_of_semicolons > 0 ? ';' : ',';
}

/* From the next line, which may be the header, or Excel's "sep=;" above it. */
static void choose_separator(table *self)
{
    source_line line;
    source_peek_line(self->in, &line);
    if (strncmp(line.text, "sep=", 4) == 0 && strlen(line.text) <= 5) {
        csv_set_delim(&self->csv, (unsigned char)(line.text[4] != '\0' ? line.text[4] : '\t'));
        self->knows_separator = true;
        source_skip_line(self->in);
    } else {
        csv_set_delim(&self->csv, separator_of(line.text));
    }
}

/* A lone heading shows no separator. R's write.table leaves one so, above rows that have their numbers too.
 */
static void prefer_tabs(table *self)
{
    source_line line;
    source_peek_line(self->in, &line);
    if (separator_of(line.text) == '\t') {
        csv_set_delim(&self->csv, '\t');
    }
}

static bool refuse_quote(const table *self)
{
    fail(self->why, FAIL_INVALID, NULL,
         "cell %d has a stray or unclosed quote; separate cells by tabs, commas or semicolons, and double a "
         "quote within quotes",
         self->width + 1);
    return table_blame_row(self);
}

/* Parses what is buffered of the current line. */
static bool feed(table *self, size_t *row_bytes)
{
    source *const in = self->in;
    const unsigned char *const line_end = memchr(in->next, '\n', (size_t)(in->end - in->next));
    const size_t length = (size_t)((line_end != NULL ? line_end + 1 : in->end) - in->next);
    if (memchr(in->next, '\0', length) != NULL) {
        return source_refuse_zero(in, self->why);
    }
    if (csv_parse(&self->csv, in->next, length, on_cell, on_row_end, self) != length) {
        return refuse_quote(self);
    }
    in->next += length;
    in->line += line_end != NULL;
    *row_bytes += length;
    if (*row_bytes > MAX_ROW_BYTES || self->width > MAX_COLUMNS) {
        fail(self->why, FAIL_TOO_LARGE, NULL, "a row may have at most %d cells and %s", MAX_COLUMNS,
             phrase_of_bytes(MAX_ROW_BYTES).text);
        return table_blame_row(self);
    }
    return true;
}

/* The row may be empty. */
static bool read_row(table *self)
{
    while (self->has_comments && source_peek(self->in) == '#') {
        source_skip_line(self->in);
    }
    if (!self->knows_separator) {
        choose_separator(self);
    }
    self->line = self->in->line;
    self->has_ended = false;
    self->width = 0;
    self->text_bytes = 0;
    for (size_t row_bytes = 0; !self->has_ended;) {
        if (source_peek(self->in) == SOURCE_END) {
            return csv_fini(&self->csv, on_cell, on_row_end, self) == 0 || refuse_quote(self);
        }
        if (!feed(self, &row_bytes)) {
            return false;
        }
    }
    return true;
}

bool table_next_row(table *self)
{
    self->filled_width = 0;
    while (!self->has_failed && self->filled_width == 0 && source_peek(self->in) != SOURCE_END) {
        self->has_failed = !read_row(self);
    }
    if (!self->has_failed && self->header_width > 0 && self->filled_width > self->header_width) {
        fail(self->why, FAIL_INVALID, NULL,
             "the row has %d cells, but the header has %d; give every column a heading, even that of R's row "
             "names, and quote a cell "
             "that holds the separator",
             self->filled_width, self->header_width);
        self->has_failed = !table_blame_row(self);
    }
    return !self->has_failed && self->filled_width > 0;
}

table *table_open(source *in, bool has_comments, failure *why)
{
    table *const self = must_allocate(sizeof *self);
    *self = (table){.in = in, .why = why, .has_comments = has_comments};
    csv_init(&self->csv, CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL);
    csv_set_realloc_func(&self->csv, must_resize);
    csv_set_blk_size(&self->csv, CELL_GROWTH_BYTES);
    if (!table_next_row(self)) {
        if (table_close(self)) {
            fail(why, FAIL_INVALID, NULL, "the file holds no table");
        }
        return NULL;
    }
    self->knows_separator = true;
    self->header_width = self->width;
    if (self->width == 1) {
        prefer_tabs(self);
    }
    return self;
}

bool table_close(table *self)
{
    const bool has_failed = self->has_failed;
    csv_free(&self->csv);
    free(self->starts);
    free(self->text);
    free(self);
    return !has_failed;
}

bool table_find_column(const table *self, const char *heading, int *column)
{
    *column = TABLE_NO_COLUMN;
    for (int candidate = 0; candidate < self->width; candidate++) {
        if (strcasecmp(table_cell(self, candidate), heading) != 0) {
            continue;
        }
        if (*column != TABLE_NO_COLUMN) {
            fail(self->why, FAIL_INVALID, NULL, "columns %d and %d are both headed %s", *column + 1,
                 candidate + 1, heading);
            return table_blame_row(self);
        }
        *column = candidate;
    }
    return true;
}

int table_width(const table *self)
{
    return self->width;
}

const char *table_cell(const table *self, int column)
{
    return column >= 0 && column < self->width ? self->text + self->starts[column] : "";
}

const char *table_value(const table *self, int column)
{
    const char *const cell = table_cell(self, column);
    return strcmp(cell, "NA") == 0 ? "" : cell;
}

bool table_blame_row(const table *self)
{
    return fail(self->why, self->why->code, NULL, "line %" PRId64 ": %s", self->line, self->why->detail);
}
