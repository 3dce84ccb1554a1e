/* Each operation's work on one cell of its range. tasks.h says what they mean. */
#pragma once

#include "gpu/device/philox.h"
#include "gpu/kinds/relax/ops/aggregate.h"
#include "gpu/kinds/relax/ops/sample.h"
#include "gpu/kinds/relax/ops/stencil.h"
#include "gpu/kinds/relax/ops/transfer.h"

#include <string.h>

enum {
    FLIPPED_BIT = 2 /* some times more than rounding, so that its effect is seldom smaller by chance */
};

typedef struct {
    const relax_task *task;
    int phase;
    grid_cell cell;
    int64_t index; /* of the cell in the range */
    relax_tally *tally;
} cell_visit;

PORTABLE void *jacobi_source(const relax_task *task, int phase)
{
    return phase % 2 == 0 ? task->from : task->to;
}

PORTABLE int colour_in_phase(const relax_task *task, int phase)
{
    return colour_of_phase(phase, level_colours(&task->level), task->is_backwards);
}

PORTABLE void perform_jacobi(cell_visit at)
{
    const relax_task *const task = at.task;
    const real value = swept_value(&task->level, jacobi_source(task, at.phase), task->other, at.cell, true);
    real_store(jacobi_source(task, at.phase + 1), at.index, value);
}

PORTABLE void perform_red_black(cell_visit at)
{
    const relax_task *const task = at.task;
    if (level_colour(&task->level, at.cell) == colour_in_phase(task, at.phase)) {
        real_store(task->to, at.index, swept_value(&task->level, task->to, task->other, at.cell, false));
    }
}

PORTABLE void perform_restriction(cell_visit at)
{
    const relax_task *const task = at.task;
    real_store(task->to, at.index, restricted(&task->level, &task->between.transfer, task->from, at.cell));
}

PORTABLE void perform_prolongation(cell_visit at)
{
    const relax_task *const task = at.task;
    const real before = task->from != NULL ? real_at(task->from, at.index) : 0;
    real_store(task->to, at.index,
               before + prolonged(&task->level, &task->between.transfer, task->other, at.cell));
}

PORTABLE void perform_aggregation(cell_visit at)
{
    const relax_task *const task = at.task;
    real_store(task->to, at.index,
               block_mean(&task->level, &task->between.transfer, task->from, task->other, at.cell));
}

PORTABLE void perform_spreading(cell_visit at)
{
    const relax_task *const task = at.task;
    const grid_transfer *const transfer = &task->between.transfer;
    const int64_t block = shape_index(transfer->coarse, parent_of(&task->level, transfer, at.cell));
    real_store(task->to, at.index, real_at(task->from, at.index) + real_at(task->other, block));
}

PORTABLE void perform_combination(cell_visit at)
{
    const relax_task *const task = at.task;
    double sum = task->weights.constant;
    if (task->from != NULL) {
        sum = fma(task->weights.of_from, (double)real_at(task->from, at.index), sum);
    }
    if (task->other != NULL) {
        sum = fma(task->weights.of_other, (double)real_at(task->other, at.index), sum);
    }
    real_store(task->to, at.index, (real)sum);
}

PORTABLE void take_residual(cell_visit at, cell_links links, neighbourhood u)
{
    const relax_task *const task = at.task;
    const real load = task->other != NULL ? real_at(task->other, at.index) : 0;
    const double residual = residual_of(&links, &u, load, stencil_axes(&task->level));
    if (task->to != NULL) {
        real_store(task->to, at.index, (real)residual);
    }
    const double diagonal_term = links_diagonal(&links) * u.centre;
    const relax_tally own = {{residual, residual * u.centre}, {fabs(residual), fabs(diagonal_term)}};
    tally_add(at.tally, own);
}

PORTABLE void perform_residual(cell_visit at)
{
    const relax_level *const level = &at.task->level;
    if (is_plain_cell(level, at.cell)) {
        take_residual(at, plain_links(level), plain_neighbourhood(level, at.task->from, at.index));
    } else {
        take_residual(at, links_of(level, at.cell), neighbourhood_of(level, at.task->from, at.cell));
    }
}

PORTABLE void perform_summary(cell_visit at)
{
    const relax_task *const task = at.task;
    const double value =
        (double)real_at(task->from, at.index) - (task->other != NULL ? real_at(task->other, at.index) : 0);
    const double deviation = value - task->centre;
    const relax_tally own = {{value, deviation * deviation}, {value, -value}};
    tally_add(at.tally, own);
}

PORTABLE void perform_dot_product(cell_visit at)
{
    at.tally->sums[0] += (double)real_at(at.task->from, at.index) * real_at(at.task->other, at.index);
}

PORTABLE void perform_unpacking(cell_visit at)
{
    const relax_task *const task = at.task;
    const grid_cell cell =
        shape_cell_at(task->level.shape, task->part.first + at.index, task->part.fortran_order);
    real_store(task->to, shape_index(task->level.shape, cell), (real)((const double *)task->from)[at.index]);
}

PORTABLE void perform_harmonic_faces(cell_visit at)
{
    const relax_level *const level = &at.task->level;
    const int axis = at.task->between.axis;
    const int cells = level->shape.cells[axis];
    double alphas[2];
    UNROLL
    for (int side = 0; side < 2; side++) {
        const int beside = at.cell.at[axis] - 1 + side;
        const int within = level_wraps(level, axis) ? wrap(beside, cells) : clamped(beside, cells);
        alphas[side] = real_at(at.task->from, shape_index(level->shape, moved_to(at.cell, axis, within)));
    }
    real_store(at.task->to, at.index, (real)(alphas[0] * (2 * alphas[1] / (alphas[0] + alphas[1]))));
}

PORTABLE void perform_block_faces(cell_visit at)
{
    const relax_task *const task = at.task;
    real_store(task->to, at.index,
               block_face_alpha(&task->level, &task->between.transfer, at.cell, task->between.axis));
}

PORTABLE void perform_wall_folding(cell_visit at)
{
    const relax_task *const task = at.task;
    const relax_level *const level = &task->level;
    const int axis = task->wall.axis;
    const int side = task->wall.side;
    const grid_cell cell = moved_to(at.cell, axis, side == 0 ? 0 : level->shape.cells[axis] - 1);
    const double in_ghost = level->walls[axis][side] == WALL_DIRICHLET ? 2 : task->wall.spacing;
    const double inflow = level->coupling[axis] * face_alpha(level, cell, axis, side) * in_ghost *
                          real_at(task->from, at.index);
    const int64_t index = shape_index(level->shape, cell);
    real_store(task->to, index, (real)(real_at(task->to, index) - inflow));
}

PORTABLE void perform_diagonal_adding(cell_visit at)
{
    const relax_task *const task = at.task;
    const cell_links links = links_of(&task->level, at.cell);
    const double before = task->from != NULL ? real_at(task->from, at.index) : 0;
    real_store(task->to, at.index, (real)fma(task->factor, (double)links_diagonal(&links), before));
}

PORTABLE void perform_noise_adding(cell_visit at)
{
    const relax_task *const task = at.task;
    const double noise = philox((uint64_t)at.index, 0).word[0] * 0x1p-31 - 1;
    real_store(task->to, at.index, (real)fma(task->factor, noise, (double)real_at(task->from, at.index)));
}

PORTABLE void perform_bit_flipping(cell_visit at)
{
    real value = real_at(at.task->to, at.index);
    real_bits bits;
    memcpy(&bits, &value, sizeof bits);

    /* Equal magnitudes round alike, and a zero is exact. The flip changes neither test, so it can be undone.
     */
    const real_bits magnitude = bits << 1 >> (2 + FLIPPED_BIT);
    bits ^= magnitude != 0 ? philox(magnitude, 0).word[0] & 1U << FLIPPED_BIT : 0;
    memcpy(&value, &bits, sizeof value);
    real_store(at.task->to, at.index, value);
}

PORTABLE void perform_probing(cell_visit at)
{
    const relax_task *const task = at.task;
    const double *const point = (const double *)task->other + AXES * at.index;
    ((double *)task->to)[at.index] = task->probes.is_nearest
                                         ? nearest_value(task->level.shape, task->from, point)
                                         : interpolated(&task->level, task->from, &task->probes.walls, point);
}

PORTABLE void perform_drawing(cell_visit at)
{
    const relax_task *const task = at.task;
    const grid_cell pixel = moved_to(at.cell, 1, task->picture.top + at.cell.at[1]);
    const double value = pixel_value(task->level.shape, task->from, task->picture.pixels, pixel);
    const double shade = rint(fma(task->picture.shades_per_unit, value, task->picture.shade_of_zero));
    /* fmax makes NaN 0. */
    ((uint8_t *)task->to)[at.index] = (uint8_t)fmin(fmax(shade, 0.0), (double)UINT8_MAX);
}

/* `operation` is the task's own, as a constant, so that only its code is left. */
PORTABLE void perform(task_operation operation, const relax_task *task, int phase, grid_cell cell,
                      relax_tally *tally)
{
    const cell_visit at = {task, phase, cell, shape_index(task->range, cell), tally};
    switch (operation) {
#define X(listed, name)     \
    case listed:            \
        perform_##name(at); \
        break;
        ALL_OPERATIONS(X)
#undef X
    }
}
