/*
 * The operator L u = div(alpha grad u) + lambda u on one grid, with no data on its walls: that has been
 * folded into the right-hand side, which is then called the load. Arrays hold floats or doubles, as the job's
 * precision says, and live on the device.
 */
#pragma once

#include "protocol/grid/box.h"

/* Where a cell lies along one axis. The only cell of an axis is its lowest. */
typedef enum {
    PLACE_LOWEST,
    PLACE_INNER,
    PLACE_HIGHEST,
    PLACE_OUTSIDE,
    PLACES
} axis_place;

enum {
    CELL_PLACES = PLACES * PLACES * PLACES
};

/*
 * Where alpha and lambda are uniform, a sweep gives a cell the value
 *
 *     scale * (gain * load + own * u + the sum over the axes of along * (both neighbours)),
 *
 * in which a neighbour beyond a wall is 0. Walls show only in `own` and `scale`, so a kernel needs no other
 * code for them. Away from walls `scale` is exactly 1, and outside the box it is 0.
 */
typedef struct {
    double own;
    double scale;
} place_weights;

typedef struct {
    double gain;
    double along[AXES];
    double own;                    /* away from walls */
    const place_weights *by_place; /* on the device; NULL where the coefficients vary */
} sweep_weights;

/* A cell's role. Those between are the fixed regions, in order. */
enum {
    ROLE_FREE = 0,
    ROLE_EXCLUDED = UINT8_MAX
};

typedef struct {
    grid_shape shape;
    wall_type walls[AXES][2];

    /*
     * A face conducts `coupling` times its alpha. That is its value in `alphas`; or, to save memory, follows
     * from its two cells' `resistivities`, 1 / alpha; or is 1 if both are NULL.
     */
    double coupling[AXES];
    void *alphas[AXES];
    void *resistivities;
    double lambda; /* unless there are `lambdas` */
    void *lambdas;

    /* A byte for each cell, or NULL if all are free. The others have no open face, and no equation. */
    uint8_t *roles;

    /* 2 pi y at the bottom wall, and its growth over a cell, if the box is axisymmetric; else 1 and 0. */
    double circumference;
    double circumference_per_cell;

    double omega;
    sweep_weights weights;
} relax_level;

/* A level that is known to be uniform, said so that a compiler drops the code for any other. */
PORTABLE relax_level level_as_uniform(relax_level level)
{
    level.alphas[0] = level.alphas[1] = level.alphas[2] = level.resistivities = level.lambdas = NULL;
    return level;
}

/* Likewise for a level that is known to be 2-D. */
PORTABLE relax_level level_as_flat(relax_level level)
{
    level.shape.cells[2] = 1;
    level.coupling[2] = 0;
    level.alphas[2] = NULL;
    return level;
}

PORTABLE bool level_has_one_alpha(const relax_level *level)
{
    return level->alphas[0] == NULL && level->resistivities == NULL;
}

PORTABLE bool is_free_cell(const relax_level *level, int64_t index)
{
    return level->roles == NULL || level->roles[index] == ROLE_FREE;
}

/* What a cell or a face counts for, at this many cells above the bottom wall. */
PORTABLE double radial_weight(const relax_level *level, double height)
{
    return level->circumference + height * level->circumference_per_cell;
}

PORTABLE bool level_is_flat(const relax_level *level)
{
    return level->coupling[2] == 0;
}

PORTABLE bool level_wraps(const relax_level *level, int axis)
{
    return level->walls[axis][0] == WALL_PERIODIC;
}

/* An odd ring cannot be coloured red and black: its last cell has the colour of its first. */
PORTABLE bool level_has_seam(const relax_level *level, int axis)
{
    return level_wraps(level, axis) && level->shape.cells[axis] % 2 == 1;
}

PORTABLE int level_colours(const relax_level *level)
{
    return level_has_seam(level, 0) || level_has_seam(level, 1) || level_has_seam(level, 2) ? 4 : 2;
}

PORTABLE int level_colour_along(const relax_level *level, int axis, int at)
{
    return (at & 1) + 2 * (level_has_seam(level, axis) && at == level->shape.cells[axis] - 1);
}

/* No two neighbours have one colour. Red is 0 and black 1; the last cells of an odd ring are 2 and 3. */
PORTABLE int level_colour(const relax_level *level, grid_cell cell)
{
    return level_colour_along(level, 0, cell.at[0]) ^ level_colour_along(level, 1, cell.at[1]) ^
           level_colour_along(level, 2, cell.at[2]);
}

/* `colours` is a power of two. */
PORTABLE int colour_of_phase(int phase, int colours, bool is_backwards)
{
    return (is_backwards ? ~phase : phase) & (colours - 1);
}

/* For any coordinate, within the box or not. */
PORTABLE axis_place level_place(const relax_level *level, int axis, int at)
{
    const int last = level->shape.cells[axis] - 1;
    if (level_wraps(level, axis) || (at > 0 && at < last)) {
        return PLACE_INNER;
    }
    if (at == 0) {
        return PLACE_LOWEST;
    }
    return at == last ? PLACE_HIGHEST : PLACE_OUTSIDE;
}

PORTABLE int place_index(axis_place x, axis_place y, axis_place z)
{
    return ((int)z * PLACES + (int)y) * PLACES + (int)x;
}
