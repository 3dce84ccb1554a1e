/* Competition files: a header "w h n m A B C", and then the whole grid as rows of '.' and '#'. */
#include "protocol/kinds/life/formats.h"
#include "protocol/kinds/life/hensel.h"
#include "protocol/kinds/life/row.h"
#include "protocol/kinds/life/rule.h"

#include <inttypes.h>
#include <stdlib.h>

/* Moves to the next line that holds anything, and returns whether there is one. */
static bool skip_to_content(source *in, bool before_header)
{
    for (; source_skip_to_text(in); source_skip_line(in)) {
        if (!life_at_comment(in, before_header)) {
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
    int64_t min_to_survive;
    int64_t max_to_survive;
    int64_t to_be_born;
} competition_header;

static bool parse_header(const char *line, competition_header *header)
{
    int64_t *const fields[] = {
        &header->width,          &header->height,         &header->generations, &header->every,
        &header->min_to_survive, &header->max_to_survive, &header->to_be_born,  NULL};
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
        const bool survives = count >= header->min_to_survive && count <= header->max_to_survive;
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
    life_reader_set_rule(reader, life_rule_write(&rule).text);
    source_skip_line(in);
    return read_competition_rows(reader, &header);
}
