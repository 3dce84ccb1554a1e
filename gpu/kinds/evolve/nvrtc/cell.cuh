/*
 * A program's operations that depend on where its cell is, for the kernels that take one program over the
 * grid.
 *
 * Each cell has a mask of the offsets that leave the box. A load tests it once, and is then a plain load. Of
 * the few that need a ghost, all but the simplest call a function that is not inlined, which keeps the text
 * quick to compile.
 */
#pragma once

#include "gpu/kinds/evolve/nvrtc/arguments.h"
#include "gpu/kinds/evolve/ops/arithmetic.h"
#include "gpu/kinds/evolve/ops/ghosts.h"

struct located_cell {
    grid_cell cell;
    int64_t index;
    unsigned outside; /* an offset_mask */
};

/* The part of that mask for one axis. */
static __device__ __forceinline__ unsigned outside_along(const grid_shape &shape, grid_cell cell, int axis)
{
    const int below = min(cell.at[axis], 2);
    const int above = min(shape.cells[axis] - 1 - cell.at[axis], 2);
    return ((3U << below & 3) | (3U << above & 3) << 2) << 4 * axis;
}

static __device__ __forceinline__ located_cell locate(const grid_shape &shape, grid_cell cell)
{
    located_cell found = {cell, shape_index(shape, cell), 0};
    UNROLL
    for (int axis = 0; axis < AXES; axis++) {
        found.outside |= outside_along(shape, cell, axis);
    }
    return found;
}

static __device__ __attribute__((noinline)) real load_ghost(const evolve_task &task, int array, int x, int y,
                                                            int z)
{
    return value_or_ghost(task.arrays[array], task.shape, &task.walls[field_of(array)], {{x, y, z}});
}

static __device__ __forceinline__ real load_near(const evolve_task &task, const located_cell &here, int array,
                                                 int dx, int dy, int dz)
{
    if ((here.outside & offset_mask(dx, dy, dz)) != 0) {
        return load_ghost(task, array, here.cell.at[0] + dx, here.cell.at[1] + dy, here.cell.at[2] + dz);
    }
    return real_at(task.arrays[array], here.index + shape_index(task.shape, {{dx, dy, dz}}));
}

/* The same for a load that has a plain_wall_of, which is of this type. */
static __device__ __forceinline__ real load_across_face(const evolve_task &task, const located_cell &here,
                                                        int array, int wall, wall_type type)
{
    const int axis = wall / 2;
    const int direction = wall % 2 == 0 ? -1 : 1;
    const grid_cell offset = moved_to({}, axis, direction);
    const bool is_ghost = (here.outside & offset_mask(offset.at[0], offset.at[1], offset.at[2])) != 0;
    const int to_image = type == WALL_PERIODIC ? -direction * (task.shape.cells[axis] - 1) : 0;
    const real value = real_at(task.arrays[array], here.index + (is_ghost ? to_image : direction) *
                                                                    shape_stride(task.shape, axis));
    if (type == WALL_PERIODIC || !is_ghost) {
        return value;
    }
    const evolve_wall &given = task.walls[field_of(array)].of[axis][wall % 2];
    const evolve_wall rule = {type, 0, nullptr, {given.distance[0]}};
    return ghost_of(&rule, 0, value, (real)given.value);
}

/* `wall` is 2 * axis + side, and `at` the cell's index along that axis. */
static __device__ __forceinline__ real at_wall(const grid_shape &shape, int wall, int at)
{
    return at == (wall % 2 == 0 ? 0 : shape.cells[wall / 2] - 1) ? 1 : 0;
}

/* By a chain of choices, since an index that is not constant would put the group in local memory. */
static __device__ __forceinline__ real pick_random(const random_group &group, int x)
{
    const real even = (x & 2) != 0 ? group.of_cell[2] : group.of_cell[0];
    const real odd = (x & 2) != 0 ? group.of_cell[3] : group.of_cell[1];
    return (x & 1) != 0 ? odd : even;
}

static __device__ __attribute__((noinline)) real random_at(const program_arguments &given, int stream,
                                                           uint64_t step, grid_cell cell)
{
    const uint64_t group = random_group_of(given.task.shape, cell);
    return pick_random(random_numbers(&given.keys, stream, group, step), cell.at[0]);
}

/* It looks first, or a whole grid of NaNs would queue at one address. */
static __device__ __forceinline__ void report_divergence(const evolve_task &task, uint64_t divergence)
{
    if (divergence < *(volatile const uint64_t *)task.diverged) {
        atomicMin((unsigned long long *)task.diverged, (unsigned long long)divergence);
    }
}

static __device__ __forceinline__ void check_cell(const evolve_task &task, int field, bool is_lasting,
                                                  real value)
{
    if (!real_is_finite(value) && !(is_lasting && task.skips_lasting_checks)) {
        report_divergence(task, divergence_of(task.step, field));
    }
}
