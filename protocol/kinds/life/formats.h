/* What the readers of the pattern formats share. A new format needs a reader, and its sign in pattern.c. */
#pragma once

#include "protocol/kinds/life/pattern.h"

enum {
    LIFE_FARTHEST_POWER = 50
};

/* Far beyond any grid, and far from overflowing. */
static const int64_t LIFE_FARTHEST = INT64_C(1) << LIFE_FARTHEST_POWER;

typedef struct {
    const source_location *location;
    source in; /* of a format that is text */
    life_pattern *pattern;
    const life_painter *painter;
    failure *why;
} life_reader;

typedef bool life_format(life_reader *reader);

life_format life_read_rle;
life_format life_read_plain_text;
life_format life_read_competition;
life_format life_read_placed; /* Life 1.05 and 1.06 */
life_format life_read_macrocell;
life_format life_read_npy;

/* Notes a run, and paints it if there is a painter. */
bool life_reader_add_run(life_reader *reader, life_run run);

/* Notes cells without painting them. */
void life_reader_add_extent(life_reader *reader, life_extent cells, int highest_state);

/* Makes the box just hold the cells. */
void life_reader_fit_box(life_reader *reader);

void life_reader_keep_rule(life_reader *reader, const char *rule);

/* Fails, since the cells lie too far out to be counted. */
bool life_reader_refuse_reach(life_reader *reader);

/* Fails with "EXPECTATION, not "LINE"", for the line that comes next. */
bool life_reader_refuse_line(life_reader *reader, const char *expectation);

life_extent life_extent_of_both(life_extent one, life_extent other);

/* Reads an integer and the blanks around it. Returns what follows, or NULL. */
const char *life_read_coordinate(const char *text, int64_t *value);

/* The characters that a pattern is drawn with. One that is 0 is learnt from the first row that has it. */
typedef struct {
    int dead;
    int live;
} life_symbols;

/* Reads a row up to its line's end, and gives its length. */
bool life_read_row(life_reader *reader, int64_t left, int64_t y, life_symbols *symbols, int64_t *length);

/* Whether a line is a comment like "#N name", rather than a row of '#' and '.'. */
bool life_is_hash_comment(const char *line);

/* Whether a line begins with a key, as "x = 3, y = 3" does. */
bool life_is_rle_header(const char *line);
