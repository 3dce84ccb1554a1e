/* The solution between the cells' centres, for probes and pictures. Points are in cells from the corner. */
#pragma once

#include "gpu/grid/sample.h"
#include "gpu/kinds/relax/ops/task.h"

PORTABLE bool is_excluded_value(const relax_level *level, double value)
{
    return level->roles != NULL && isnan(value);
}

/* A wall's data opposite a cell, continued in a straight line where that is itself a ghost. */
PORTABLE double wall_value(const relax_level *level, const void *data, int axis, grid_cell ghost)
{
    const grid_shape wall = shape_of_wall(level->shape, axis);
    grid_cell within;
    for (int other = 0; other < AXES; other++) {
        within.at[other] = clamped(ghost.at[other], wall.cells[other]);
    }
    const double nearest = real_at(data, shape_index(wall, within));
    double value = nearest;
    for (int other = 0; other < AXES; other++) {
        grid_cell inward = within;
        inward.at[other] = clamped(2 * within.at[other] - ghost.at[other], wall.cells[other]);
        value += nearest - real_at(data, shape_index(wall, inward));
    }
    return value;
}

/* A cell or a ghost. One beyond several walls is reflected in each in turn, and in `last` at the end. */
PORTABLE double value_or_ghost(const relax_level *level, const void *field, const wall_data *walls,
                               grid_cell wanted, int last)
{
    grid_cell reached;
    for (int axis = 0; axis < AXES; axis++) {
        const int cells = level->shape.cells[axis];
        wanted.at[axis] = level_wraps(level, axis) ? wrap(wanted.at[axis], cells) : wanted.at[axis];
        reached.at[axis] = clamped(wanted.at[axis], cells);
    }
    double value = real_at(field, shape_index(level->shape, reached));
    /* A fixed cell exchanges nothing with a wall. */
    const bool is_free = is_free_cell(level, shape_index(level->shape, reached));
    for (int turn = 1; turn <= AXES && is_free; turn++) {
        const int axis = (last + turn) % AXES;
        if (reached.at[axis] != wanted.at[axis]) {
            const int side = wanted.at[axis] > 0;
            const void *const data = walls->values[axis][side];
            const double given = data != NULL ? wall_value(level, data, axis, reached) : 0;
            value = level->walls[axis][side] == WALL_DIRICHLET ? 2 * given - value
                                                               : value + walls->spacing[axis] * given;
            reached.at[axis] = wanted.at[axis];
        }
    }
    return value;
}

/* The axis of the Dirichlet wall that is nearest to a point. */
PORTABLE int nearest_fixed_axis(const relax_level *level, const double point[AXES])
{
    int nearest = 0;
    double shortest = INFINITY;
    for (int wall = 0; wall < 2 * AXES; wall++) {
        const int axis = wall / 2;
        const double distance = wall % 2 == 0 ? point[axis] : level->shape.cells[axis] - point[axis];
        if (level->walls[axis][wall % 2] == WALL_DIRICHLET && distance <= shortest) {
            shortest = distance;
            nearest = axis;
        }
    }
    return nearest;
}

PORTABLE double interpolated(const relax_level *level, const void *field, const wall_data *walls,
                             const double point[AXES])
{
    const int last = nearest_fixed_axis(level, point);
    double sum = 0;
    double weights = 0;
    for (int corner = 0; corner < 1 << AXES; corner++) {
        grid_cell cell;
        double weight = 1;
        for (int axis = 0; axis < AXES; axis++) {
            weight *= weight_of_neighbour(point[axis], corner >> axis & 1, &cell.at[axis]);
        }
        const double value = weight != 0 ? value_or_ghost(level, field, walls, cell, last) : 0;
        if (!is_excluded_value(level, value)) {
            sum += weight * value;
            weights += weight;
        }
    }
    return level->roles != NULL ? sum / weights : sum;
}

/* Beside an excluded cell there is nothing to blend with, so the cells there are drawn flat. */
PORTABLE double drawn_value(const relax_level *level, const void *field, double x, double y)
{
    const double blended = slice_value(level->shape, field, x, y);
    const double point[AXES] = {x, y, floor(level->shape.cells[2] / 2.0)};
    return is_excluded_value(level, blended) ? nearest_value(level->shape, field, point) : blended;
}

/* The mean over a pixel, whose rows run from the top; or NaN if most of it is excluded. */
PORTABLE double pixel_value(const relax_level *level, const void *field, grid_shape picture, grid_cell pixel)
{
    const pixel_samples samples = samples_of_pixel(level->shape, picture, pixel);
    double sum = 0;
    int counted = 0;
    for (int j = 0; j < samples.side; j++) {
        for (int i = 0; i < samples.side; i++) {
            const double value = drawn_value(level, field, sample_x(&samples, i), sample_y(&samples, j));
            if (!is_excluded_value(level, value)) {
                sum += value;
                counted++;
            }
        }
    }
    return 2 * counted >= samples.side * samples.side ? sum / counted : NAN;
}
