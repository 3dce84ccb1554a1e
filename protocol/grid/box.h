/* The box that a grid fills, and how its arrays lie in memory. A 2-D box has one cell along z. */
#pragma once

#include "protocol/base/portable.h"

enum {
    AXES = 3,
    NO_AXIS = -1,
    GRID_MAX_SIDE = 1000000000,
    ROW_ALIGNMENT = 4,   /* values, so that a GPU can load 16 bytes at a time */
    MIN_ALIGNED_ROW = 16 /* a shorter row would be largely padding */
};

typedef enum {
    WALL_NEUMANN,
    WALL_DIRICHLET,
    WALL_PERIODIC
} wall_type;

typedef struct {
    int at[AXES];
} grid_cell;

/* x runs fastest. Rows are `pitch` values apart, and what lies between them means nothing. */
typedef struct {
    int cells[AXES];
    int64_t pitch;
} grid_shape;

typedef struct {
    int dimensions;
    grid_shape shape;
    double origin[AXES];
    double size[AXES];
    wall_type walls[AXES][2]; /* the lower and the upper */
} grid_box;

/* The variables of a field's formula follow x, y and z. */
enum {
    VARIABLE_PIXEL = AXES,
    GRID_VARIABLES
};

/* The values that a field may have. */
typedef struct {
    double min;
    double max;
    bool takes_zero; /* too, though it is below `min` */
} grid_range;

PORTABLE bool range_holds(grid_range range, double value)
{
    return (value >= range.min && value <= range.max) || (range.takes_zero && value == 0);
}

PORTABLE grid_shape shape_of(int nx, int ny, int nz)
{
    const grid_shape shape = {{nx, ny, nz},
                              nx < MIN_ALIGNED_ROW ? nx : divide_up(nx, ROW_ALIGNMENT) * ROW_ALIGNMENT};
    return shape;
}

PORTABLE int64_t shape_cells(grid_shape shape)
{
    return (int64_t)shape.cells[0] * shape.cells[1] * shape.cells[2];
}

/* With the padding. */
PORTABLE int64_t shape_values(grid_shape shape)
{
    return shape.pitch * shape.cells[1] * shape.cells[2];
}

PORTABLE int64_t shape_index(grid_shape shape, grid_cell cell)
{
    return ((int64_t)cell.at[2] * shape.cells[1] + cell.at[1]) * shape.pitch + cell.at[0];
}

PORTABLE int64_t shape_stride(grid_shape shape, int axis)
{
    if (axis == 0) {
        return 1;
    }
    return axis == 1 ? shape.pitch : shape.pitch * shape.cells[1];
}

PORTABLE bool shape_holds(grid_shape shape, grid_cell cell)
{
    return cell.at[0] < shape.cells[0] && cell.at[1] < shape.cells[1] && cell.at[2] < shape.cells[2];
}

PORTABLE grid_cell moved_to(grid_cell cell, int axis, int at)
{
    UNROLL
    for (int other = 0; other < AXES; other++) {
        cell.at[other] = other == axis ? at : cell.at[other];
    }
    return cell;
}

/* The cell at this place in a list without padding, in which x runs fastest or, for Fortran, slowest. */
PORTABLE grid_cell shape_cell_at(grid_shape shape, int64_t place, bool fortran_order)
{
    const int fastest = shape.cells[fortran_order ? 2 : 0];
    const int64_t row = place / fastest;
    const int within = (int)(place % fastest);
    const int slowest = (int)(row / shape.cells[1]);
    const grid_cell cell = {
        {fortran_order ? slowest : within, (int)(row % shape.cells[1]), fortran_order ? within : slowest}};
    return cell;
}

/* Of the faces across an axis, both walls included. Face i lies below cell i. */
PORTABLE grid_shape shape_of_faces(grid_shape shape, int axis)
{
    shape.cells[axis]++;
    shape.pitch += axis == 0;
    return shape;
}

/* Of one wall across an axis, or of the whole for NO_AXIS. */
PORTABLE grid_shape shape_of_wall(grid_shape shape, int axis)
{
    return shape_of(axis == 0 ? 1 : shape.cells[0], axis == 1 ? 1 : shape.cells[1],
                    axis == 2 ? 1 : shape.cells[2]);
}

/* The cells below and above a face across an axis. False at a wall that is not periodic. */
PORTABLE bool box_cells_at_face(const grid_box *box, grid_cell face, int axis, grid_cell cells[2])
{
    const int count = box->shape.cells[axis];
    cells[0] = moved_to(face, axis, wrap(face.at[axis] - 1, count));
    cells[1] = moved_to(face, axis, wrap(face.at[axis], count));
    return box->walls[axis][0] == WALL_PERIODIC || (face.at[axis] > 0 && face.at[axis] < count);
}

/* A cell's length along an axis. */
PORTABLE double box_spacing(const grid_box *box, int axis)
{
    return box->size[axis] / box->shape.cells[axis];
}

/* 1/h^2 along an axis, were the box cut into this shape; or 0 for z in 2-D. */
PORTABLE double box_coupling(const grid_box *box, grid_shape shape, int axis)
{
    const double per_length = shape.cells[axis] / box->size[axis];
    return axis < box->dimensions ? per_length * per_length : 0;
}

/*
 * The next grid of multigrid. A sweep smooths the error only along the axes whose cells are shortest, so
 * only those are halved, until the others are no longer.
 */
PORTABLE grid_shape box_coarser_shape(const grid_box *box, grid_shape fine)
{
    double strongest = 0;
    for (int axis = 0; axis < AXES; axis++) {
        if (fine.cells[axis] > 1 && box_coupling(box, fine, axis) > strongest) {
            strongest = box_coupling(box, fine, axis);
        }
    }
    int cells[AXES];
    for (int axis = 0; axis < AXES; axis++) {
        const bool is_halved = 2 * box_coupling(box, fine, axis) > strongest;
        cells[axis] = is_halved ? (fine.cells[axis] + 1) / 2 : fine.cells[axis];
    }
    return shape_of(cells[0], cells[1], cells[2]);
}

PORTABLE bool box_has_dirichlet_wall(const grid_box *box)
{
    bool found = false;
    for (int axis = 0; axis < AXES; axis++) {
        found |= box->walls[axis][0] == WALL_DIRICHLET || box->walls[axis][1] == WALL_DIRICHLET;
    }
    return found;
}
