/* What the readers of the pattern formats share. */
#pragma once

#include "protocol/formats/source.h"
#include "protocol/kinds/life/pattern.h"

enum {
    LIFE_MAX_COORDINATE_LOG2 = 50
};

/* Far beyond any grid, and far from overflowing. */
static const int64_t LIFE_MAX_COORDINATE = INT64_C(1) << LIFE_MAX_COORDINATE_LOG2;

typedef struct {
    const source_location *location;
    source in; /* of a format that is text */
    life_state_meaning meaning;
    life_pattern *pattern;
    const life_painter *painter;
    failure *why;
} life_reader;

/* Turns a state as it is written into the one that it means. */
bool life_reader_translate(life_reader *reader, int *state);

/* Translates its state, adds a run to the pattern's extent, and paints it if there is a painter. */
bool life_reader_add_run(life_reader *reader, life_run run);

/* Adds cells to the pattern's extent without painting them. */
void life_reader_add_extent(life_reader *reader, life_extent cells, int highest_state);

/* Makes the box just hold the cells. */
void life_reader_fit_box(life_reader *reader);

void life_reader_set_rule(life_reader *reader, const char *rule);

/* Fails, since the cells lie beyond LIFE_MAX_COORDINATE. */
bool life_reader_refuse_too_far(life_reader *reader);

/* Fails with "EXPECTATION, not "LINE"", for the line that comes next. */
bool life_reader_refuse_line(life_reader *reader, const char *expectation);

life_extent life_extent_union(life_extent one, life_extent other);

/* Reads an integer and the blanks around it. Returns what follows, or NULL. */
const char *life_read_coordinate(const char *text, int64_t *value);

/* Whether a line is a comment like "#N name", rather than a row of '#' and '.'. */
bool life_is_hash_comment(const char *line);

/* Whether a line begins with a key, as "x = 3, y = 3" does. */
bool life_is_rle_header(const char *line);
