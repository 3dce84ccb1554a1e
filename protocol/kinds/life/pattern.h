/* What a pattern file says, in its own coordinates. Its cells are not kept, but passed on as runs. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Cells side by side in a row, all in one state other than 0. */
typedef struct {
    int64_t x;
    int64_t y;
    int64_t length;
    int state;
} life_run;

/* Told of each run, in any order. Runs overlap only in state 1. It returns false to stop the reading. */
typedef struct {
    bool (*paint)(void *context, life_run run);
    void *context;
} life_painter;

typedef enum {
    LIFE_STATES_AS_WRITTEN,
    LIFE_STATES_OF_HISTORY /* the odd ones are read as 1, and the even ones as 0 */
} life_state_meaning;

/* The outermost cells that are not in state 0. */
typedef struct {
    int64_t left;
    int64_t top;
    int64_t right;
    int64_t bottom;
} life_extent;

typedef struct {
    int64_t x; /* of the box */
    int64_t y;
    int64_t width;
    int64_t height;
    bool box_is_grid; /* the format means its box as the whole grid */

    int highest_state;          /* 0 with no cells */
    int64_t highest_state_line; /* 0 in a file that has no lines */
    life_extent cells;

    char rule[256]; /* as written, or empty */
    int64_t rule_line;

    bool has_position; /* of the box's corner, from the grid's centre */
    int64_t position_x;
    int64_t position_y;

    bool is_competition;
    int64_t generations;
    int64_t every;
} life_pattern;
