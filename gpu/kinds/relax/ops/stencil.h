/*
 * The arithmetic of one cell: its residual, and its value after a sweep. Every kernel and the CPU use these
 * in this order of operations, so a result does not depend on which of them computed it.
 */
#pragma once

#include "gpu/grid/real.h"
#include "gpu/kinds/relax/ops/level.h"

typedef struct {
    real centre;
    real beside[AXES][2];
} neighbourhood;

/* How a cell is tied to its neighbours and to 0. */
typedef struct {
    real to[AXES][2]; /* 0 through a wall */
    real sink;        /* from lambda and Dirichlet walls */
    real lag;         /* through Neumann walls, whose ghosts Jacobi takes from the last sweep */
} cell_links;

PORTABLE int stencil_axes(const relax_level *level)
{
    return level_is_flat(level) ? 2 : 3;
}

PORTABLE bool is_at_wall(const relax_level *level, grid_cell cell, int axis, int side)
{
    return cell.at[axis] == (side == 0 ? 0 : level->shape.cells[axis] - 1) && !level_wraps(level, axis);
}

/* Across a periodic wall it is the cell at the far side, and across any other the cell itself. */
PORTABLE grid_cell cell_beside(const relax_level *level, grid_cell cell, int axis, int side)
{
    const int last = level->shape.cells[axis] - 1;
    const int at = cell.at[axis];
    const int past_wall = level_wraps(level, axis) ? last - at : at;
    const bool is_outermost = at == (side == 0 ? 0 : last);
    return moved_to(cell, axis, is_outermost ? past_wall : at + 2 * side - 1);
}

/*
 * 1 / x, for an x that is infinite or well within the normal range. On a GPU this is division's own quick
 * path, whose branch to the slow one would keep a cell's faces from being worked out together.
 */
PORTABLE real reciprocal(real x)
{
#ifdef __CUDA_ARCH__
    real estimate;
#ifdef REAL_IS_SINGLE
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(estimate) : "f"(x));
    const real closer = estimate;
#else
    asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(estimate) : "d"(x));
    const real error = real_fma(-x, estimate, 1);
    const real closer = real_fma(estimate, real_fma(error, error, error), estimate);
#endif
    return estimate == 0 ? 0 : real_fma(closer, real_fma(-x, closer, (real)1), closer);
#else
    return 1 / x;
#endif
}

PORTABLE real harmonic_alpha(const relax_level *level, int64_t index, int64_t beside)
{
    return 2 * reciprocal(real_at(level->resistivities, index) + real_at(level->resistivities, beside));
}

PORTABLE real stored_alpha(const relax_level *level, grid_cell cell, int axis, int side)
{
    const grid_shape faces = shape_of_faces(level->shape, axis);
    return real_at(level->alphas[axis], shape_index(faces, cell) + side * shape_stride(faces, axis));
}

PORTABLE real face_alpha(const relax_level *level, grid_cell cell, int axis, int side)
{
    if (level->resistivities != NULL) {
        const int64_t index = shape_index(level->shape, cell);
        const int cells_on = cell_beside(level, cell, axis, side).at[axis] - cell.at[axis];
        return harmonic_alpha(level, index, index + cells_on * shape_stride(level->shape, axis));
    }
    return level->alphas[axis] != NULL ? stored_alpha(level, cell, axis, side) : 1;
}

PORTABLE real cell_lambda(const relax_level *level, grid_cell cell)
{
    return level->lambdas != NULL ? real_at(level->lambdas, shape_index(level->shape, cell))
                                  : (real)level->lambda;
}

PORTABLE void add_face(cell_links *links, const relax_level *level, grid_cell cell, int axis, int side,
                       real alpha)
{
    const real conductance = (real)level->coupling[axis] * alpha;
    if (!is_at_wall(level, cell, axis, side)) {
        links->to[axis][side] = conductance;
    } else if (level->walls[axis][side] == WALL_DIRICHLET) {
        links->sink += 2 * conductance;
    } else {
        links->lag += conductance;
    }
}

PORTABLE cell_links links_of(const relax_level *level, grid_cell cell)
{
    cell_links links = {{{0}}, -cell_lambda(level, cell), 0};
    UNROLL
    for (int axis = 0; axis < AXES; axis++) {
        UNROLL
        for (int side = 0; side < 2; side++) {
            add_face(&links, level, cell, axis, side, face_alpha(level, cell, axis, side));
        }
    }
    return links;
}

PORTABLE real links_diagonal(const cell_links *links)
{
    real diagonal = links->sink;
    UNROLL
    for (int axis = 0; axis < AXES; axis++) {
        diagonal += links->to[axis][0] + links->to[axis][1];
    }
    return diagonal;
}

/* Of the residual, in a sweep: of Jacobi's kind if it `lags` Neumann ghosts. */
PORTABLE real links_divisor(const cell_links *links, bool lags)
{
    return links_diagonal(links) + (lags ? links->lag : 0);
}

/* A neighbour beyond a wall is 0. */
PORTABLE neighbourhood neighbourhood_of(const relax_level *level, const void *field, grid_cell cell)
{
    const int64_t index = shape_index(level->shape, cell);
    neighbourhood values = {real_at(field, index), {{0}}};
    UNROLL
    for (int axis = 0; axis < AXES; axis++) {
        const int last = level->shape.cells[axis] - 1;
        const int64_t stride = shape_stride(level->shape, axis);
        if (!is_at_wall(level, cell, axis, 0)) {
            values.beside[axis][0] = real_at(field, index + (cell.at[axis] > 0 ? -stride : last * stride));
        }
        if (!is_at_wall(level, cell, axis, 1)) {
            values.beside[axis][1] = real_at(field, index + (cell.at[axis] < last ? stride : -last * stride));
        }
    }
    return values;
}

/* Whether a cell touches no edge of the box. The next two are then far quicker than the general ones. */
PORTABLE bool is_inner_cell(const relax_level *level, grid_cell cell)
{
    bool is_inner = true;
    UNROLL
    for (int axis = 0; axis < AXES; axis++) {
        is_inner &= axis == stencil_axes(level) ||
                    (cell.at[axis] > 0 && cell.at[axis] < level->shape.cells[axis] - 1);
    }
    return is_inner;
}

/* The form is chosen once for all faces, so that their loads are issued together. */
PORTABLE cell_links inner_links(const relax_level *level, grid_cell cell, int64_t index)
{
    real alphas[AXES][2] = {{1, 1}, {1, 1}, {1, 1}};
    if (level->resistivities != NULL) {
        UNROLL
        for (int face = 0; face < 2 * AXES; face++) {
            const int64_t stride = shape_stride(level->shape, face / 2);
            alphas[face / 2][face % 2] =
                harmonic_alpha(level, index, face % 2 == 0 ? index - stride : index + stride);
        }
    } else if (level->alphas[0] != NULL) {
        UNROLL
        for (int face = 0; face < 2 * AXES; face++) {
            if (face / 2 < stencil_axes(level)) {
                alphas[face / 2][face % 2] = stored_alpha(level, cell, face / 2, face % 2);
            }
        }
    }
    cell_links links = {{{0}}, -cell_lambda(level, cell), 0};
    UNROLL
    for (int face = 0; face < 2 * AXES; face++) {
        links.to[face / 2][face % 2] = (real)level->coupling[face / 2] * alphas[face / 2][face % 2];
    }
    return links;
}

PORTABLE neighbourhood inner_neighbourhood(const relax_level *level, const void *field, int64_t index)
{
    neighbourhood values = {real_at(field, index), {{0}}};
    UNROLL
    for (int axis = 0; axis < AXES; axis++) {
        if (axis < stencil_axes(level)) {
            values.beside[axis][0] = real_at(field, index - shape_stride(level->shape, axis));
            values.beside[axis][1] = real_at(field, index + shape_stride(level->shape, axis));
        }
    }
    return values;
}

/* load - L u. Differences come first, since they are exact where u is smooth. */
PORTABLE real residual_of(const cell_links *links, const neighbourhood *u, real load, int axes)
{
    real residual = real_fma(links->sink, u->centre, load);
    UNROLL
    for (int axis = 0; axis < AXES; axis++) {
        if (axis < axes) {
            const real from_above = links->to[axis][1] * (u->beside[axis][1] - u->centre);
            residual -= real_fma(links->to[axis][0], u->beside[axis][0] - u->centre, from_above);
        }
    }
    return residual;
}

/* All that the operator takes at one cell. */
typedef struct {
    cell_links links;
    neighbourhood u;
} cell_stencil;

/* `is_inner` may be false for any cell. */
PORTABLE cell_stencil stencil_at(const relax_level *level, const void *field, grid_cell cell, bool is_inner)
{
    if (is_inner) {
        const int64_t index = shape_index(level->shape, cell);
        const neighbourhood u = inner_neighbourhood(level, field, index); /* asked for before any wait */
        const cell_stencil inner = {inner_links(level, cell, index), u};
        return inner;
    }
    const cell_stencil outer = {links_of(level, cell), neighbourhood_of(level, field, cell)};
    return outer;
}

PORTABLE real residual_at(const relax_level *level, const void *field, const void *load, grid_cell cell,
                          bool is_inner)
{
    const real own_load = real_at(load, shape_index(level->shape, cell));
    const cell_stencil here = stencil_at(level, field, cell, is_inner);
    return residual_of(&here.links, &here.u, own_load, stencil_axes(level));
}

/* A level's sweep_weights, in the job's precision. */
typedef struct {
    real gain;
    real along[AXES];
    real own;
} uniform_weights;

PORTABLE uniform_weights uniform_weights_of(const relax_level *level)
{
    const sweep_weights *const exact = &level->weights;
    const uniform_weights weights = {(real)exact->gain,
                                     {(real)exact->along[0], (real)exact->along[1], (real)exact->along[2]},
                                     (real)exact->own};
    return weights;
}

/*
 * A uniform sweep is summed in the order in which a kernel that marches along the last axis meets the terms:
 * the load and the slice before, then the cell's own slice, then the slice after. So it holds just two sums
 * for a cell, and no values.
 */
PORTABLE real add_slice(const uniform_weights *weights, int axes, real sum, real neighbour)
{
    return real_fma(axes == 2 ? weights->along[1] : weights->along[2], neighbour, sum);
}

PORTABLE real add_beside(const uniform_weights *weights, int axes, real sum, const neighbourhood *u)
{
    sum = real_fma(weights->along[0], u->beside[0][0] + u->beside[0][1], sum);
    return axes == 3 ? real_fma(weights->along[1], u->beside[1][0] + u->beside[1][1], sum) : sum;
}

PORTABLE real add_own_slice(const uniform_weights *weights, int axes, real sum, real own,
                            const neighbourhood *u)
{
    return real_fma(own, u->centre, add_beside(weights, axes, sum, u));
}

/* All but the `scale`. */
PORTABLE real uniform_sum(const uniform_weights *weights, int axes, real gained_load, real own,
                          const neighbourhood *u)
{
    const real before = axes == 2 ? u->beside[1][0] : u->beside[2][0];
    const real after = axes == 2 ? u->beside[1][1] : u->beside[2][1];
    const real begun = add_slice(weights, axes, gained_load, before);
    return add_slice(weights, axes, add_own_slice(weights, axes, begun, own, u), after);
}

PORTABLE place_weights weights_at(const relax_level *level, grid_cell cell)
{
    return level->weights
        .by_place[place_index(level_place(level, 0, cell.at[0]), level_place(level, 1, cell.at[1]),
                              level_place(level, 2, cell.at[2]))];
}

/* What a sweep adds to a cell for each unit of its residual. One with no equation stays as it is. */
PORTABLE real relaxation_gain(real omega, real divisor)
{
    return divisor != 0 ? -omega / divisor : 0;
}

/* A sweep where the coefficients vary. */
PORTABLE real relaxed_value(const cell_links *links, const neighbourhood *u, real load, real gain, int axes)
{
    return real_fma(gain, residual_of(links, u, load, axes), u->centre);
}

PORTABLE real swept_value(const relax_level *level, const void *field, const void *loads, grid_cell cell,
                          bool lags, bool is_inner)
{
    const real load = real_at(loads, shape_index(level->shape, cell));
    if (level->weights.by_place != NULL) {
        const neighbourhood u = neighbourhood_of(level, field, cell);
        const uniform_weights weights = uniform_weights_of(level);
        const place_weights here = weights_at(level, cell);
        return (real)here.scale *
               uniform_sum(&weights, stencil_axes(level), weights.gain * load, (real)here.own, &u);
    }
    const cell_stencil here = stencil_at(level, field, cell, is_inner);
    const real gain = relaxation_gain((real)level->omega, links_divisor(&here.links, lags));
    return relaxed_value(&here.links, &here.u, load, gain, stencil_axes(level));
}
