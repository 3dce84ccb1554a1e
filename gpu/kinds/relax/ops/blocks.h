/*
 * Between the grids of multigrid with varying coefficients. A coarse cell is a block of up to two fine cells
 * along each axis. A correction is constant over the block, so that no interpolation reaches across a jump
 * in alpha; and a coarse face conducts what the fine faces on it do, so that no good conductor is lost.
 */
#pragma once

#include "gpu/kinds/relax/ops/stencil.h"
#include "gpu/kinds/relax/ops/task.h"

enum {
    MAX_CHILDREN = 1 << AXES
};

PORTABLE int is_halved(const relax_level *fine, const grid_transfer *transfer, int axis)
{
    return transfer->coarse.cells[axis] != fine->shape.cells[axis];
}

/* What each child counts for. A block cut short by a wall has fewer, and so a smaller equation. */
PORTABLE real child_share(const relax_level *fine, const grid_transfer *transfer)
{
    real share = 1;
    UNROLL
    for (int axis = 0; axis < AXES; axis++) {
        share *= is_halved(fine, transfer, axis) ? (real)0.5 : 1;
    }
    return share;
}

/* Whether a block has this child, whose number has a bit for each axis. Along `ignored` it need not fit. */
PORTABLE bool find_child(const relax_level *fine, const grid_transfer *transfer, grid_cell block, int number,
                         int ignored, grid_cell *child)
{
    bool exists = true;
    UNROLL
    for (int axis = 0; axis < AXES; axis++) {
        const int halved = is_halved(fine, transfer, axis);
        const int second = number >> axis & 1;
        child->at[axis] = (block.at[axis] << halved) + second;
        exists &= axis == ignored ? !second : second <= halved && child->at[axis] < fine->shape.cells[axis];
    }
    return exists;
}

PORTABLE grid_cell parent_of(const relax_level *fine, const grid_transfer *transfer, grid_cell child)
{
    UNROLL
    for (int axis = 0; axis < AXES; axis++) {
        child.at[axis] >>= is_halved(fine, transfer, axis);
    }
    return child;
}

PORTABLE real corrected_by_block(const relax_level *fine, const grid_transfer *transfer,
                                 const void *corrections, grid_cell cell, real value)
{
    return value + real_at(corrections, shape_index(transfer->coarse, parent_of(fine, transfer, cell)));
}

/* Of the children's residuals, or with no solution, of their lambdas. */
PORTABLE real block_mean(const relax_level *fine, const grid_transfer *transfer, const void *solution,
                         const void *load, grid_cell block, bool is_inner)
{
    real sum = 0;
    for (int number = 0; number < MAX_CHILDREN; number++) {
        grid_cell child;
        if (find_child(fine, transfer, block, number, NO_AXIS, &child)) {
            sum += solution != NULL ? residual_at(fine, solution, load, child, is_inner)
                                    : cell_lambda(fine, child);
        }
    }
    return sum * child_share(fine, transfer);
}

/*
 * The conductance between two blocks' centres, as a share of that of the fine face between them. It is 1/2
 * in a uniform medium, and nearly 1 where that face is a barrier. Less than 1/2 would overshoot, since the
 * correction does not bend within a block.
 */
PORTABLE double centre_to_centre(const relax_level *fine, grid_cell face, int axis)
{
    const int cells = fine->shape.cells[axis];
    const int at = face.at[axis];
    const bool wraps = level_wraps(fine, axis);
    const int end_below = at == 0 && wraps ? cells : at;
    const bool is_wall = !wraps && (at == 0 || at == cells);

    const double own = (is_wall ? 0.5 : 1) / face_alpha(fine, face, axis, 0);
    double whole = own;
    if (end_below > 0 && end_below % 2 == 0) {
        whole += 0.5 / face_alpha(fine, moved_to(face, axis, end_below - 1), axis, 0);
    }
    if (at + 1 < cells) {
        whole += 0.5 / face_alpha(fine, face, axis, 1);
    }
    return fmax(0.5, own / whole);
}

/* For a coarse level whose coupling is a quarter of the fine one's along each halved axis. */
PORTABLE real block_face_alpha(const relax_level *fine, const grid_transfer *transfer, grid_cell block,
                               int axis)
{
    const int cells = fine->shape.cells[axis];
    const bool halved = is_halved(fine, transfer, axis);
    double sum = 0;
    for (int number = 0; number < MAX_CHILDREN; number++) {
        grid_cell face;
        if (find_child(fine, transfer, block, number, axis, &face)) {
            if (face.at[axis] >= cells) {
                face.at[axis] = level_wraps(fine, axis) ? 0 : cells;
            }
            sum += face_alpha(fine, face, axis, 0) * (halved ? 4 * centre_to_centre(fine, face, axis) : 1);
        }
    }
    return (real)sum * child_share(fine, transfer);
}
