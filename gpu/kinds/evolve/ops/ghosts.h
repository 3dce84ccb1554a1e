/* The value of a field beyond the walls of its box. */
#pragma once

#include "gpu/grid/real.h"
#include "gpu/kinds/evolve/ops/task.h"

/* On a GPU, unrolling would leave few registers for a kernel's main work, and take the run-time compiler
 * long. */
#if defined(__CUDA_ARCH__)
#define UNROLL_ON_CPU _Pragma("unroll 1")
#else
#define UNROLL_ON_CPU UNROLL
#endif

/* `layer` is 0 for the ghost that touches the wall, and 1 for the next. The wall is not periodic. */
PORTABLE real ghost_of(const evolve_wall *wall, int layer, real mirror_image, real g)
{
    return wall->type == WALL_DIRICHLET ? 2 * g - mirror_image
                                        : mirror_image + (real)wall->distance[layer] * g;
}

/* g opposite a cell. Past the wall's own edges, as the ghosts of a corner need, it goes on in a line. */
PORTABLE real wall_value(const evolve_wall *wall, grid_shape shape, int axis, grid_cell opposite)
{
    if (wall->values == NULL) {
        return (real)wall->value;
    }
    const grid_shape faces = shape_of_wall(shape, axis);
    grid_cell within;
    UNROLL_ON_CPU
    for (int along = 0; along < AXES; along++) {
        within.at[along] = clamped(opposite.at[along], faces.cells[along]);
    }
    const real nearest = real_at(wall->values, shape_index(faces, within));
    real value = nearest;
    UNROLL_ON_CPU
    for (int along = 0; along < AXES; along++) {
        if (along != axis && within.at[along] != opposite.at[along]) {
            const int inward = clamped(2 * within.at[along] - opposite.at[along], faces.cells[along]);
            value += nearest - real_at(wall->values, shape_index(faces, moved_to(within, along, inward)));
        }
    }
    return value;
}

PORTABLE int mirrored(int at, int cells)
{
    return at < 0 ? -1 - at : 2 * cells - 1 - at;
}

/* From the value at a cell to that at `at` along an axis, of which the cell is the mirror image. */
PORTABLE real reflected(const evolve_walls *walls, grid_shape shape, int axis, grid_cell cell, int at,
                        real value)
{
    const int cells = shape.cells[axis];
    if (cells == 1 && (at == 2 || at == -2)) {
        /* Its mirror image is itself a ghost, behind the other wall. */
        const evolve_wall *const other = &walls->of[axis][at < 0];
        value = ghost_of(other, 0, value, wall_value(other, shape, axis, cell));
    }
    const evolve_wall *const wall = &walls->of[axis][at > 0];
    return ghost_of(wall, at < 0 ? -1 - at : at - cells, value, wall_value(wall, shape, axis, cell));
}

/* Of a cell, or of a ghost up to two cells outside. A corner takes the rule of x, then y, then z. */
PORTABLE real value_or_ghost(const void *array, grid_shape shape, const evolve_walls *walls, grid_cell wanted)
{
    grid_cell reached = wanted;
    UNROLL_ON_CPU
    for (int axis = 0; axis < AXES; axis++) {
        const int cells = shape.cells[axis];
        if (wanted.at[axis] >= 0 && wanted.at[axis] < cells) {
            continue;
        }
        if (walls->of[axis][0].type == WALL_PERIODIC) {
            reached.at[axis] = wanted.at[axis] = wrap(wanted.at[axis], cells);
        } else {
            reached.at[axis] = clamped(mirrored(wanted.at[axis], cells), cells);
        }
    }
    real value = real_at(array, shape_index(shape, reached));
    UNROLL_ON_CPU
    for (int axis = 0; axis < AXES; axis++) {
        if (reached.at[axis] != wanted.at[axis]) {
            value = reflected(walls, shape, axis, reached, wanted.at[axis], value);
            reached.at[axis] = wanted.at[axis];
        }
    }
    return value;
}
