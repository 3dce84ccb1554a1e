/* Evaluating a formula into an array of cells, of faces, or of one wall. */
#pragma once

#include "protocol/formula/interpreter.h"
#include "protocol/grid/box.h"

typedef struct {
    const formula_node *nodes; /* on the device */
    int node_count;
    int stack;
    double least;
    double most;

    grid_box box;
    double offset[AXES]; /* of the array's first value from the box's corner, in cells */
    grid_shape shape;
    void *to;

    int64_t first; /* the places to do now, as shape_cell_at counts them */
    int64_t count;
    uint64_t *first_bad; /* on the device: lowered to each place whose value is out of range */
} relax_filling;

PORTABLE void filling_position(const relax_filling *filling, grid_cell cell, double position[AXES])
{
    const grid_box *const box = &filling->box;
    UNROLL
    for (int axis = 0; axis < AXES; axis++) {
        const double cells = box->shape.cells[axis];
        const double along = cell.at[axis] + filling->offset[axis];

        /* Rounding must not carry the upper wall out of the box, where a formula may have no value. */
        const double upper_wall = box->walls[axis][1] == WALL_PERIODIC ? 0 : box->size[axis];
        position[axis] = box->origin[axis] + (along < cells ? along * (box->size[axis] / cells) : upper_wall);
    }
}

PORTABLE double filling_value(const relax_filling *filling, grid_cell cell, double *stack)
{
    double position[AXES];
    filling_position(filling, cell, position);
    return formula_run(filling->nodes, filling->node_count, position, stack);
}

PORTABLE bool filling_accepts(const relax_filling *filling, double value)
{
    return value >= filling->least && value <= filling->most;
}
