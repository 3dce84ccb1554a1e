/* Setting up the medium: its faces, its fixed and excluded cells, and its walls. medium_tasks.h has their
 * meaning. */
#pragma once

#include "gpu/kinds/relax/ops/visit.h"

/* For a task whose range is the faces across an axis: the cell on one side, or at a wall the only one. */
PORTABLE int64_t cell_at_face(cell_visit at, int side)
{
    const relax_level *const level = &at.task->level;
    const int axis = at.task->wall.axis;
    const int cells = level->shape.cells[axis];
    const int beside = at.cell.at[axis] - 1 + side;
    const int within =
        level_wraps(level, axis) ? wrap(beside, cells) : (int)greater(0, lesser(beside, cells - 1));
    return shape_index(level->shape, moved_to(at.cell, axis, within));
}

PORTABLE void perform_harmonic_faces(cell_visit at)
{
    const double lower = real_at(at.task->from, cell_at_face(at, 0));
    const double upper = real_at(at.task->from, cell_at_face(at, 1));
    real_store(at.task->to, at.index, (real)(lower > 0 ? lower * (2 * upper / (lower + upper)) : 0));
}

PORTABLE void perform_inversion(cell_visit at)
{
    const real alpha = real_at(at.task->from, at.index);
    real_store(at.task->to, at.index, alpha > 0 ? 1 / alpha : (real)INFINITY);
}

PORTABLE bool has_open_face(const relax_level *level, grid_cell cell)
{
    bool is_open = false;
    UNROLL
    for (int face = 0; face < 2 * AXES; face++) {
        is_open |= face / 2 < stencil_axes(level) && face_alpha(level, cell, face / 2, face % 2) > 0;
    }
    return is_open;
}

/* The alpha of a Neumann wall is no part of the operator. */
PORTABLE void perform_face_survey(cell_visit at)
{
    const relax_level *const level = &at.task->level;
    relax_reduction own = empty_reduction();
    bool is_open = false;
    UNROLL
    for (int face = 0; face < 2 * AXES; face++) {
        const int axis = face / 2;
        const double alpha = axis < stencil_axes(level) ? face_alpha(level, at.cell, axis, face % 2) : 0;
        const bool is_neumann = !at.is_inner && is_at_wall(level, at.cell, axis, face % 2) &&
                                level->walls[axis][face % 2] == WALL_NEUMANN;
        is_open |= alpha > 0;
        if (axis < stencil_axes(level) && !is_neumann) {
            own.sums[0] += alpha == 0;
            own.peaks[0] = fmax(own.peaks[0], alpha);
            own.peaks[1] = alpha > 0 ? fmax(own.peaks[1], -alpha) : own.peaks[1];
        }
    }
    own.sums[0] += !is_open;
    reduction_add(at.reduction, own);
}

PORTABLE void perform_region_marking(cell_visit at)
{
    if (real_at(at.task->from, at.index) != 0) {
        at.task->level.roles[at.index] = (uint8_t)at.task->role;
    }
}

PORTABLE void perform_role_counting(cell_visit at)
{
    at.reduction->sums[0] += at.task->level.roles[at.index] == at.task->role;
}

PORTABLE void perform_region_linking(cell_visit at)
{
    const relax_task *const task = at.task;
    const int64_t lower = cell_at_face(at, 0);
    const int64_t upper = cell_at_face(at, 1);
    const bool lower_is_free = is_free_cell(&task->level, lower);
    if (lower_is_free != is_free_cell(&task->level, upper)) {
        real_store(task->to, at.index, 2 * real_at(task->from, lower_is_free ? lower : upper));
    } else if (!lower_is_free) {
        real_store(task->to, at.index, 0);
    }
}

PORTABLE void perform_exclusion(cell_visit at)
{
    const relax_level *const level = &at.task->level;
    if (is_free_cell(level, at.index) && !has_open_face(level, at.cell)) {
        level->roles[at.index] = ROLE_EXCLUDED;
        at.reduction->sums[0] += 1;
    }
}

/* The film and the half cell conduct in series. */
PORTABLE void perform_film_adding(cell_visit at)
{
    const relax_task *const task = at.task;
    const int axis = task->wall.axis;
    const grid_shape faces = shape_of_faces(task->level.shape, axis);
    const int64_t face = shape_index(faces, cell_at_wall(at)) + task->wall.side * shape_stride(faces, axis);
    const double alpha = real_at(task->level.alphas[axis], face);
    const double film = real_at(task->to, at.index) * task->wall.spacing;
    const double share = film > 0 ? film / (film + 2 * alpha) : 0;
    real_store(task->level.alphas[axis], face, (real)(share * alpha));
    real_store(task->to, at.index, (real)share);
}

PORTABLE void perform_radial_weighting(cell_visit at)
{
    const double weight = radial_weight(&at.task->level, at.cell.at[1] + at.task->factor);
    real_store(at.task->to, at.index, (real)(weight * real_at(at.task->to, at.index)));
}

PORTABLE void perform_wall_folding(cell_visit at)
{
    const relax_task *const task = at.task;
    const relax_level *const level = &task->level;
    const int axis = task->wall.axis;
    const int side = task->wall.side;
    const grid_cell cell = cell_at_wall(at);
    const double in_ghost = level->walls[axis][side] == WALL_DIRICHLET ? 2 : task->wall.spacing;
    const double inflow = level->coupling[axis] * face_alpha(level, cell, axis, side) * in_ghost *
                          real_at(task->from, at.index);
    const int64_t index = shape_index(level->shape, cell);
    real_store(task->to, index, (real)(real_at(task->to, index) - inflow));
}

PORTABLE void perform_region_folding(cell_visit at)
{
    const relax_task *const task = at.task;
    const relax_level *const level = &task->level;
    if (!is_free_cell(level, at.index)) {
        return;
    }
    const cell_links links = links_of(level, at.cell);
    double sink = 0;
    double inflow = 0;
    UNROLL
    for (int face = 0; face < 2 * AXES; face++) {
        const double conductance = links.to[face / 2][face % 2];
        const int role =
            level->roles[shape_index(level->shape, cell_beside(level, at.cell, face / 2, face % 2))];
        if (conductance > 0 && role != ROLE_FREE) {
            sink += conductance;
            inflow += conductance * ((const double *)task->other)[role - 1];
        }
    }
    real_store(level->lambdas, at.index, (real)(real_at(level->lambdas, at.index) - sink));
    real_store(task->to, at.index, (real)(real_at(task->to, at.index) - inflow));
}

PORTABLE void perform_region_closing(cell_visit at)
{
    const relax_level *const level = &at.task->level;
    const bool is_open = is_free_cell(level, cell_at_face(at, 0)) && is_free_cell(level, cell_at_face(at, 1));
    real_store(at.task->to, at.index, is_open ? real_at(level->alphas[at.task->wall.axis], at.index) : 0);
}

PORTABLE void perform_role_filling(cell_visit at)
{
    const int role = at.task->level.roles[at.index];
    const double *const values = (const double *)at.task->other;
    if (role == ROLE_EXCLUDED) {
        real_store(at.task->to, at.index, (real)at.task->factor);
    } else if (role != ROLE_FREE) {
        real_store(at.task->to, at.index, values != NULL ? (real)values[role - 1] : 0);
    }
}
