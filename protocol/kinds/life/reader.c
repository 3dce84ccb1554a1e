#include "protocol/kinds/life/reader.h"

#include "protocol/base/portable.h"
#include "protocol/base/text.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    HISTORY_BOUNDARY = 6 /* the last state of a History rule */
};

life_extent life_extent_union(life_extent one, life_extent other)
{
    return (life_extent){lesser(one.left, other.left), lesser(one.top, other.top),
                         greater(one.right, other.right), greater(one.bottom, other.bottom)};
}

void life_reader_add_extent(life_reader *reader, life_extent cells, int highest_state)
{
    life_pattern *const pattern = reader->pattern;
    pattern->cells = pattern->highest_state > 0 ? life_extent_union(pattern->cells, cells) : cells;
    pattern->width = greater(pattern->width, cells.right + 1);
    pattern->height = greater(pattern->height, cells.bottom + 1);
    if (highest_state > pattern->highest_state) {
        pattern->highest_state = highest_state;
        pattern->highest_state_line = reader->in.line;
    }
}

bool life_reader_translate(life_reader *reader, int *state)
{
    if (reader->meaning == LIFE_STATES_AS_WRITTEN) {
        return true;
    }
    if (*state < HISTORY_BOUNDARY) {
        *state %= 2;
        return true;
    }
    if (*state == HISTORY_BOUNDARY) {
        fail(reader->why, FAIL_UNSUPPORTED, NULL,
             "state 6 of a History rule, which kills its neighbours, is not offered");
    } else {
        fail(reader->why, FAIL_INVALID, NULL,
             "a cell is in state %d, but the states of a History rule end at 6", *state);
    }
    return reader->in.line > 0 && source_blame_line(&reader->in, reader->why);
}

bool life_reader_add_run(life_reader *reader, life_run run)
{
    if (!life_reader_translate(reader, &run.state)) {
        return false;
    }
    if (run.state == 0) {
        return true;
    }
    life_reader_add_extent(reader, (life_extent){run.x, run.y, run.x + run.length - 1, run.y}, run.state);
    return reader->painter == NULL || reader->painter->paint(reader->painter->context, run);
}

void life_reader_fit_box(life_reader *reader)
{
    life_pattern *const pattern = reader->pattern;
    if (pattern->highest_state > 0) {
        pattern->x = pattern->cells.left;
        pattern->y = pattern->cells.top;
        pattern->width = pattern->cells.right - pattern->x + 1;
        pattern->height = pattern->cells.bottom - pattern->y + 1;
    }
}

void life_reader_set_rule(life_reader *reader, const char *rule)
{
    life_pattern *const pattern = reader->pattern;
    snprintf(pattern->rule, sizeof pattern->rule, "%.255s", rule + strspn(rule, " \t"));
    pattern->rule_line = reader->in.line;
}

bool life_reader_refuse_too_far(life_reader *reader)
{
    fail(reader->why, FAIL_TOO_LARGE, NULL, "the pattern reaches past 2^%d cells", LIFE_MAX_COORDINATE_LOG2);
    return source_blame_line(&reader->in, reader->why);
}

bool life_reader_refuse_line(life_reader *reader, const char *expectation)
{
    source_line line;
    source_peek_line(&reader->in, &line);
    if (line.has_zero) {
        return source_refuse_zero(&reader->in, reader->why);
    }
    return source_fail(&reader->in, reader->why, "%s, not \"%.60s\"", expectation, line.text);
}

const char *life_read_coordinate(const char *text, int64_t *value)
{
    char *end = NULL;
    *value = strtoll(text, &end, 10);
    const bool is_valid = end != text && *value >= -LIFE_MAX_COORDINATE && *value <= LIFE_MAX_COORDINATE;
    return is_valid ? end + strspn(end, " \t") : NULL;
}

bool life_is_hash_comment(const char *line)
{
    const char *const words = line + strspn(line, "#");
    const bool like_a_row =
        text_has_only(words, "#.*OoXx \t") && (strpbrk(words, "#.") != NULL || text_has_only(words, " \t"));
    return words > line && !like_a_row && *words != '.';
}

bool life_is_rle_header(const char *line)
{
    const char *end = line;
    while (isalpha((unsigned char)*end) || (end > line && (isdigit((unsigned char)*end) || *end == '_'))) {
        end++;
    }
    return end > line && end[strspn(end, " \t")] == '=';
}
