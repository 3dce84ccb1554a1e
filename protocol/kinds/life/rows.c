/* The formats that draw a pattern a character a cell: plain text, and competition files. */
#include "protocol/base/text.h"
#include "protocol/kinds/life/formats.h"
#include "protocol/kinds/life/hensel.h"
#include "protocol/kinds/life/rule.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static bool at_line_end(source *in)
{
    const int next = source_peek(in);
    return next == '\n' || next == SOURCE_END;
}

static int64_t take_all(source *in, int byte)
{
    int64_t count = 0;
    for (; source_peek(in) == byte; count++) {
        source_take(in);
    }
    return count;
}

static bool is_live_symbol(const life_symbols *symbols, int byte)
{
    return symbols->dead == '0' ? byte == '1' : byte > 0 && strchr("OoX*#", byte) != NULL;
}

bool life_read_row(life_reader *reader, int64_t left, int64_t y, life_symbols *symbols, int64_t *length)
{
    source *const in = &reader->in;
    if (symbols->dead == 0) {
        symbols->dead = source_peek(in) == '0' || source_peek(in) == '1' ? '0' : '.';
    }
    int64_t x = take_all(in, symbols->dead);
    for (int next = source_peek(in); is_live_symbol(symbols, next); next = source_peek(in)) {
        if (symbols->live != 0 && symbols->live != next) {
            return source_fail(in, reader->why, "column %" PRId64 " has '%c', but live cells here are '%c'",
                               x + 1, next, symbols->live);
        }
        symbols->live = next;
        const int64_t run = take_all(in, next);
        if (!life_reader_add_run(reader, (life_run){left + x, y, run, 1})) {
            return false;
        }
        x += run + take_all(in, symbols->dead);
    }
    *length = x;
    if (at_line_end(in)) {
        return true;
    }

    const phrase next = source_name_next(in);
    source_skip_blanks(in);
    return at_line_end(in) ||
           source_fail(in, reader->why,
                       "column %" PRId64
                       " has %s; rows hold '.' for a dead cell and one of 'O', 'o', 'X', '*' "
                       "and '#' for a live one, or else '0' and '1'",
                       x + 1, next.text);
}

static bool at_comment(source *in, bool before_rows)
{
    if (!before_rows || source_peek(in) != '#') {
        return source_peek(in) == '!';
    }
    source_line line;
    source_peek_line(in, &line);
    return life_is_hash_comment(line.text);
}

bool life_read_plain_text(life_reader *reader)
{
    source *const in = &reader->in;
    life_pattern *const pattern = reader->pattern;
    life_symbols symbols = {0};
    int64_t first_indent = 0;
    for (int64_t y = 0; source_peek(in) != SOURCE_END; source_skip_line(in)) {
        const int64_t indent = source_skip_blanks(in);
        if (at_line_end(in)) {
            y += y > 0;
            continue;
        }
        if (at_comment(in, y == 0)) {
            continue;
        }
        if (y == 0) {
            first_indent = indent;
        } else if (indent != first_indent) {
            return source_fail(
                in, reader->why,
                "this row is indented unlike the first, so its blanks may be cells; write dead cells as '.'");
        }
        int64_t length = 0;
        if (!life_read_row(reader, 0, y, &symbols, &length)) {
            return false;
        }
        pattern->width = length > pattern->width ? length : pattern->width;
        pattern->height = ++y;
    }
    return true;
}

/* Moves to the next line that holds anything, and returns whether there is one. */
static bool skip_to_content(source *in, bool before_header)
{
    for (; source_skip_to_text(in); source_skip_line(in)) {
        if (!at_comment(in, before_header)) {
            return true;
        }
    }
    return false;
}

typedef struct {
    int64_t width;
    int64_t height;
    int64_t generations;
    int64_t every;
    int64_t least_to_survive;
    int64_t most_to_survive;
    int64_t to_be_born;
} competition_header;

static bool parse_header(const char *line, competition_header *header)
{
    int64_t *const fields[] = {&header->width,
                               &header->height,
                               &header->generations,
                               &header->every,
                               &header->least_to_survive,
                               &header->most_to_survive,
                               &header->to_be_born,
                               NULL};
    for (int64_t *const *field = fields; *field != NULL; field++) {
        char *end = NULL;
        **field = strtoll(line, &end, 10);
        if (end == line || **field < 0 || **field > INT64_C(1) << 62) {
            return false;
        }
        line = end;
    }
    return *line == '\0' && header->width > 0 && header->height > 0 && header->every > 0;
}

static life_rule rule_of(const competition_header *header)
{
    life_rule rule = {.range = 1, .states = 2};
    for (int count = 0; count < LIFE_COUNTS; count++) {
        const bool survives = count >= header->least_to_survive && count <= header->most_to_survive;
        rule.birth.arrangements[count] = (uint16_t)(count == header->to_be_born ? hensel_all(count) : 0);
        rule.survival.arrangements[count] = (uint16_t)(survives ? hensel_all(count) : 0);
    }
    return rule;
}

static bool read_competition_rows(life_reader *reader, const competition_header *header)
{
    source *const in = &reader->in;
    life_symbols symbols = {'.', '#'};
    for (int64_t y = 0; y < header->height; y++) {
        int64_t length = 0;
        if (!skip_to_content(in, false)) {
            return source_fail(in, reader->why,
                               "the file ends after %" PRId64 " rows, but its header gives %" PRId64
                               "; it seems cut short",
                               y, header->height);
        }
        if (!life_read_row(reader, 0, y, &symbols, &length)) {
            return false;
        }
        if (length != header->width) {
            return source_fail(in, reader->why,
                               "this row has %" PRId64 " cells, but the header gives %" PRId64, length,
                               header->width);
        }
    }
    return !skip_to_content(in, false) ||
           source_fail(in, reader->why, "the header gives %" PRId64 " rows, and this is one more",
                       header->height);
}

bool life_read_competition(life_reader *reader)
{
    source *const in = &reader->in;
    skip_to_content(in, true);
    source_line line;
    source_peek_line(in, &line);
    competition_header header;
    if (!parse_header(line.text, &header)) {
        return life_reader_refuse_line(
            reader, "a list of cells begins with \"#Life 1.06\"; a competition header is "
                    "seven whole numbers between spaces, \"w h n m A B C\", with w, h and m above 0");
    }

    life_pattern *const pattern = reader->pattern;
    *pattern = (life_pattern){
        .width = header.width,
        .height = header.height,
        .box_is_grid = true,
        .is_competition = true,
        .generations = header.generations,
        .every = header.every,
    };
    const life_rule rule = rule_of(&header);
    life_reader_keep_rule(reader, life_rule_write(&rule).text);
    source_skip_line(in);
    return read_competition_rows(reader, &header);
}
