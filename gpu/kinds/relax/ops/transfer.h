/*
 * Between the grids of multigrid with uniform coefficients. Every grid fills the same box with equal cells,
 * so where n is odd the (n + 1) / 2 coarse cells do not line up with the fine ones, and the weights drift
 * along the axis. Where n is even they are the usual ones: the mean of the children, and 3:1.
 */
#pragma once

#include "gpu/grid/real.h"
#include "gpu/kinds/relax/ops/task.h"

/* The fine cells that a coarse one overlaps along an axis: middle - 1, middle and middle + 1. */
typedef struct {
    int middle;
    real shares[3];
} overlap;

PORTABLE overlap inner_overlap(const relax_level *fine, const grid_transfer *transfer, int axis,
                               int coarse_at)
{
    const int cells = fine->shape.cells[axis];
    const int coarse_cells = transfer->coarse.cells[axis];
    if (coarse_cells == cells) {
        const overlap itself = {coarse_at, {0, 1, 0}};
        return itself;
    }
    if (cells % 2 == 0) {
        const overlap halves = {2 * coarse_at, {0, 0.5F, 0.5F}};
        return halves;
    }
    const real unit = (real)transfer->per_fine_cell[axis];
    const overlap drifting = {
        2 * coarse_at,
        {unit * (real)coarse_at, unit * (real)coarse_cells, unit * (real)(coarse_cells - 1 - coarse_at)}};
    return drifting;
}

/*
 * Near a Dirichlet wall, a source's effect grows with its distance from it. By the plain mean, one in the
 * outermost cell would be moved twice as far in on each coarser grid, and the correction would overshoot.
 */
PORTABLE overlap overlap_of(const relax_level *fine, const grid_transfer *transfer, int axis, int coarse_at)
{
    overlap cells = inner_overlap(fine, transfer, axis, coarse_at);
    const int count = fine->shape.cells[axis];
    const int last = transfer->coarse.cells[axis] - 1;
    if (last + 1 == count) {
        return cells;
    }
    const bool is_lowest = coarse_at == 0 && fine->walls[axis][0] == WALL_DIRICHLET;
    const bool is_highest = coarse_at == last && fine->walls[axis][1] == WALL_DIRICHLET;
    const real upwards = 0.25F * (real)(is_lowest - is_highest);
    if (is_highest && count % 2 == 1) {
        cells.shares[0] -= upwards;
        cells.shares[1] += upwards;
    } else {
        cells.shares[1] -= upwards;
        cells.shares[2] += upwards;
    }
    return cells;
}

PORTABLE real overlap_mean(const overlap *cells, real before, real middle, real after)
{
    return real_fma(cells->shares[2], after, real_fma(cells->shares[1], middle, cells->shares[0] * before));
}

/* A coarse cell's mean of a fine field. */
PORTABLE real restricted(const relax_level *fine, const grid_transfer *transfer, const void *field,
                         grid_cell coarse)
{
    const overlap x = overlap_of(fine, transfer, 0, coarse.at[0]);
    const overlap y = overlap_of(fine, transfer, 1, coarse.at[1]);
    const overlap z = overlap_of(fine, transfer, 2, coarse.at[2]);
    real planes[3] = {0};
    UNROLL
    for (int k = 0; k < 3; k++) {
        real rows[3] = {0};
        UNROLL
        for (int j = 0; j < 3; j++) {
            if (z.shares[k] != 0 && y.shares[j] != 0) {
                const grid_cell middle = {{x.middle, y.middle + j - 1, z.middle + k - 1}};
                const int64_t index = shape_index(fine->shape, middle);
                rows[j] =
                    overlap_mean(&x, x.shares[0] != 0 ? real_at(field, index - 1) : 0, real_at(field, index),
                                 x.shares[2] != 0 ? real_at(field, index + 1) : 0);
            }
        }
        planes[k] = overlap_mean(&y, rows[0], rows[1], rows[2]);
    }
    return overlap_mean(&z, planes[0], planes[1], planes[2]);
}

/* The two coarse cells between whose centres a fine one lies. A ghost is its own cell, with a sign. */
typedef struct {
    int at[2];
    real weights[2];
} bracket;

/* Of a fine cell's centre, in coarse cells from the first one's. */
PORTABLE double coarse_position(const grid_transfer *transfer, int axis, int fine_at)
{
    return fma(fine_at + 0.5, transfer->coarse_per_fine[axis], -0.5);
}

PORTABLE real ghost_sign(const relax_level *level, int axis, int side)
{
    return level->walls[axis][side] == WALL_DIRICHLET ? -1.0F : 1.0F;
}

PORTABLE bracket bracket_of(const relax_level *fine, const grid_transfer *transfer, int axis, int fine_at)
{
    const int last = transfer->coarse.cells[axis] - 1;
    const double position = coarse_position(transfer, axis, fine_at);
    const double below = floor(position);
    bracket pair = {{(int)below, (int)below + 1}, {(real)(1 - (position - below)), (real)(position - below)}};
    UNROLL
    for (int side = 0; side < 2; side++) {
        if (pair.at[side] < 0 || pair.at[side] > last) {
            pair.at[side] = (side == 0) == level_wraps(fine, axis) ? last : 0;
            pair.weights[side] *= ghost_sign(fine, axis, side);
        }
    }
    return pair;
}

PORTABLE real bracket_blend(const bracket *pair, real lower, real upper)
{
    return real_fma(pair->weights[1], upper, pair->weights[0] * lower);
}

PORTABLE real prolonged_in_plane(const real *plane, int64_t pitch, const bracket *x, const bracket *y)
{
    const real *const lower = plane + y->at[0] * pitch;
    const real *const upper = plane + y->at[1] * pitch;
    return bracket_blend(y, bracket_blend(x, lower[x->at[0]], lower[x->at[1]]),
                         bracket_blend(x, upper[x->at[0]], upper[x->at[1]]));
}

/* A coarse field at the centre of a fine cell. */
PORTABLE real prolonged(const relax_level *fine, const grid_transfer *transfer, const void *field,
                        grid_cell cell)
{
    const grid_shape coarse = transfer->coarse;
    const bracket x = bracket_of(fine, transfer, 0, cell.at[0]);
    const bracket y = bracket_of(fine, transfer, 1, cell.at[1]);
    if (level_is_flat(fine)) {
        return prolonged_in_plane((const real *)field, coarse.pitch, &x, &y);
    }
    const bracket z = bracket_of(fine, transfer, 2, cell.at[2]);
    const real *const lower = (const real *)field + z.at[0] * shape_stride(coarse, 2);
    const real *const upper = (const real *)field + z.at[1] * shape_stride(coarse, 2);
    return bracket_blend(&z, prolonged_in_plane(lower, coarse.pitch, &x, &y),
                         prolonged_in_plane(upper, coarse.pitch, &x, &y));
}
