/* What the readers of the pattern formats share. To add a format, add its reader and its test in pattern.c.
 */
#pragma once

#include "protocol/life/pattern.h"

/* Far beyond any grid, and far from overflowing. */
static const int64_t LIFE_FARTHEST = INT64_C(1) << 50;

typedef struct {
    source in;
    life_pattern *pattern;
    const life_painter *painter;
    failure *why;
} life_reader;

typedef bool life_format(life_reader *reader);

life_format life_read_rle;
life_format life_read_plain_text;
life_format life_read_competition;

/* Records a run of live cells, growing the box to hold it. */
void life_reader_add_run(life_reader *reader, int64_t x, int64_t y, int64_t length);

/* Whether a line is a comment like "#N name", rather than a row of '#' and '.'. */
bool life_is_hash_comment(const char *line);

/* Whether a line begins "x =". */
bool life_is_rle_header(const char *line);
