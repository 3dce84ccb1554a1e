/* The solvers' work on one cell. tasks.h has each operation's meaning. */
#pragma once

#include "gpu/device/philox.h"
#include "gpu/kinds/relax/ops/blocks.h"
#include "gpu/kinds/relax/ops/transfer.h"
#include "gpu/kinds/relax/ops/visit.h"

#include <string.h>

enum {
    FLIPPED_BIT = 2 /* some times more than rounding, so that its effect is seldom smaller by chance */
};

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
    const real value =
        swept_value(&task->level, jacobi_source(task, at.phase), task->other, at.cell, true, at.is_inner);
    real_store(jacobi_source(task, at.phase + 1), at.index, value);
}

PORTABLE void perform_red_black(cell_visit at)
{
    const relax_task *const task = at.task;
    if (level_colour(&task->level, at.cell) == colour_in_phase(task, at.phase)) {
        real_store(task->to, at.index,
                   swept_value(&task->level, task->to, task->other, at.cell, false, at.is_inner));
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

PORTABLE void perform_residual(cell_visit at)
{
    const relax_task *const task = at.task;
    const cell_stencil here = stencil_at(&task->level, task->from, at.cell, at.is_inner);
    const real load = real_at(task->other, at.index);
    const double residual = residual_of(&here.links, &here.u, load, stencil_axes(&task->level));
    if (task->to != NULL) {
        real_store(task->to, at.index, (real)residual);
    }
    const double diagonal_term = links_diagonal(&here.links) * here.u.centre;
    const relax_reduction own = {{0, 0}, {fabs(residual), fabs(diagonal_term)}};
    reduction_add(at.reduction, own);
}

PORTABLE void perform_summary(cell_visit at)
{
    const relax_task *const task = at.task;
    if (task->level.roles != NULL && task->level.roles[at.index] > task->summary.last_role) {
        return;
    }
    const double value =
        (double)real_at(task->from, at.index) - (task->other != NULL ? real_at(task->other, at.index) : 0);
    const double deviation = value - task->summary.centre;
    const double weight = radial_weight(&task->level, at.cell.at[1] + 0.5);
    const relax_reduction own = {{weight * value, weight * deviation * deviation}, {value, -value}};
    reduction_add(at.reduction, own);
}

PORTABLE real response_at(cell_visit at)
{
    const relax_level *const level = &at.task->level;
    const cell_stencil here = stencil_at(level, at.task->from, at.cell, at.is_inner);
    return residual_of(&here.links, &here.u, 0, stencil_axes(level));
}

PORTABLE void perform_coupling(cell_visit at)
{
    at.reduction->sums[0] += (double)response_at(at) * real_at(at.task->other, at.index);
}

PORTABLE void perform_direction_measuring(cell_visit at)
{
    const relax_task *const task = at.task;
    const real response = response_at(at);
    const double u = real_at(task->from, at.index);
    const double size = is_free_cell(&task->level, at.index) ? fabs(u) : 0;
    const relax_reduction own = {{u * real_at(task->other, at.index), u * response}, {size, 0}};
    real_store(task->to, at.index, response);
    reduction_add(at.reduction, own);
}

PORTABLE void perform_block_faces(cell_visit at)
{
    const relax_task *const task = at.task;
    real_store(task->to, at.index,
               block_face_alpha(&task->level, &task->between.transfer, at.cell, task->between.axis));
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
