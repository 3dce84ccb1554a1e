/*
 * Pattern files. A file is read as a stream, and nothing of it is kept: once to learn its shape, and
 * again, when the grid exists, to paint its cells.
 */
#pragma once

#include "protocol/source.h"

/* Told of each run of live cells, in the coordinates of the pattern's box. */
typedef struct {
    void (*paint)(void *context, int64_t x, int64_t y, int64_t length);
    void *context;
} life_painter;

typedef struct {
    int64_t width; /* of the box */
    int64_t height;
    bool box_is_grid; /* the format means its box as the whole grid */

    bool has_cells;
    int64_t left; /* the outermost live cells, within the box */
    int64_t top;
    int64_t right;
    int64_t bottom;

    char rule[256]; /* as written, or empty */
    int64_t rule_line;

    bool has_position; /* of the box's corner, from the grid's centre */
    int64_t position_x;
    int64_t position_y;

    bool is_competition;
    int64_t generations;
    int64_t every;
} life_pattern;

/* `painter` may be NULL. */
bool life_pattern_read(const source_location *location, const life_painter *painter, life_pattern *pattern,
                       failure *why);
