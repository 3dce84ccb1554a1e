/* A field between the cells' centres, for probes and pictures. Points are in cells from the box's corner. */
#pragma once

#include "gpu/grid/real.h"
#include "protocol/grid/box.h"

enum {
    MAX_SAMPLES = 8 /* along each side of a pixel */
};

PORTABLE double nearest_value(grid_shape shape, const void *field, const double point[AXES])
{
    grid_cell cell;
    UNROLL
    for (int axis = 0; axis < AXES; axis++) {
        cell.at[axis] = clamped((int)point[axis], shape.cells[axis]);
    }
    return real_at(field, shape_index(shape, cell));
}

/* Of the centre below a point along one axis, or of the one above, in a linear blend. It may be a ghost's. */
PORTABLE double weight_of_neighbour(double point, int is_above, int *index)
{
    const double below = floor(point - 0.5);
    const double beyond = point - 0.5 - below;
    *index = (int)below + is_above;
    return is_above ? beyond : 1 - beyond;
}

/* Bilinear in the middle z slice, and level beyond the outermost centres. */
PORTABLE double slice_value(grid_shape shape, const void *field, double x, double y)
{
    const double left = floor(x - 0.5);
    const double bottom = floor(y - 0.5);
    double rows[2];
    UNROLL
    for (int upper = 0; upper < 2; upper++) {
        const grid_cell row = {{0, clamped((int)bottom + upper, shape.cells[1]), shape.cells[2] / 2}};
        const double first = real_at(field, shape_index(shape, row) + clamped((int)left, shape.cells[0]));
        const double second =
            real_at(field, shape_index(shape, row) + clamped((int)left + 1, shape.cells[0]));
        rows[upper] = first + (second - first) * (x - 0.5 - left);
    }
    return rows[0] + (rows[1] - rows[0]) * (y - 0.5 - bottom);
}

/* The square of points whose mean is a pixel's value. */
typedef struct {
    int side;
    double step; /* in pixels */
    grid_cell pixel;
    double width; /* of a pixel, in cells */
    double height;
    double top;
} pixel_samples;

/* The picture's rows run from the top. */
PORTABLE pixel_samples samples_of_pixel(grid_shape shape, grid_shape picture, grid_cell pixel)
{
    const double width = (double)shape.cells[0] / picture.cells[0];
    const double height = (double)shape.cells[1] / picture.cells[1];
    const int side = (int)fmin(ceil(fmax(width, height)), MAX_SAMPLES);
    const pixel_samples samples = {side, 1.0 / side, pixel, width, height, (double)shape.cells[1]};
    return samples;
}

PORTABLE double sample_x(const pixel_samples *samples, int i)
{
    return (samples->pixel.at[0] + (i + 0.5) * samples->step) * samples->width;
}

PORTABLE double sample_y(const pixel_samples *samples, int j)
{
    return samples->top - (samples->pixel.at[1] + (j + 0.5) * samples->step) * samples->height;
}
