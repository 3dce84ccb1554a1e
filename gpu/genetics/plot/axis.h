/* The axes of a plot, with their ticks and titles. */
#pragma once

#include "gpu/genetics/plot/canvas.h"

#include <stdbool.h>

typedef struct {
    double low, high; /* the values at its ends, which must differ */
    bool is_logarithmic;
    bool is_whole; /* it has ticks only at whole numbers */
    const char *title;
} plot_axis;

typedef enum {
    SIDE_BOTTOM,
    SIDE_LEFT,
    SIDE_RIGHT
} plot_side;

/* 0 at its low end and 1 at its high end. */
double axis_share(const plot_axis *self, double value);

/* Draws along a side of an area, outside it; and with `has_grid`, pale lines across it. */
void axis_draw(const plot_axis *self, canvas *target, rectangle area, plot_side side, bool has_grid);
