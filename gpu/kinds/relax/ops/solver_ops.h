/* The solvers' work on one cell. tasks.h has each operation's meaning. */
#pragma once

#include "gpu/device/philox.h"
#include "gpu/kinds/relax/ops/blocks.h"
#include "gpu/kinds/relax/ops/transfer.h"
#include "gpu/kinds/relax/ops/visit.h"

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

/* Whether this phase of red-black sweeps also clears the other colours. */
PORTABLE bool is_first_from_zero(const relax_task *task, int phase)
{
    return task->starts_from_zero && phase == 0;
}

PORTABLE void perform_jacobi(cell_visit at)
{
    const relax_task *const task = at.task;
    const real value =
        swept_value(&task->level, jacobi_source(task, at.phase), task->other, at.cell, true, at.is_inner);
    real_store(jacobi_source(task, at.phase + 1), at.index, value);
}

PORTABLE real swept_from_zero(cell_visit at)
{
    const relax_level *const level = &at.task->level;
    const real load = real_at(at.task->other, at.index);
    const cell_links links = at.is_inner ? inner_links(level, at.cell, at.index) : links_of(level, at.cell);
    return relaxation_gain((real)level->omega, links_diagonal(&links)) * load;
}

PORTABLE void perform_red_black(cell_visit at)
{
    const relax_task *const task = at.task;
    const int parity = (at.cell.at[0] ^ at.cell.at[1] ^ at.cell.at[2]) & 1;
    const bool is_swept =
        (at.is_inner ? parity : level_colour(&task->level, at.cell)) == colour_in_phase(task, at.phase);
    if (is_first_from_zero(task, at.phase)) {
        real_store(task->to, at.index, is_swept ? swept_from_zero(at) : 0);
    } else if (is_swept) {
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
    real_store(
        task->to, at.index,
        block_mean(&task->level, &task->between.transfer, task->from, task->other, at.cell, at.is_inner));
}

PORTABLE void perform_spreading(cell_visit at)
{
    const relax_task *const task = at.task;
    real_store(task->to, at.index,
               corrected_by_block(&task->level, &task->between.transfer, task->other, at.cell,
                                  real_at(task->from, at.index)));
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
    const real load = real_at(task->other, at.index);
    const cell_stencil here = stencil_at(&task->level, task->from, at.cell, at.is_inner);
    const real residual = residual_of(&here.links, &here.u, load, stencil_axes(&task->level));
    if (task->to != NULL) {
        real_store(task->to, at.index, residual);
    }
    const real diagonal_term = links_diagonal(&here.links) * here.u.centre;
    double *const peaks = at.reduction->peaks;
    peaks[0] = higher_peak(peaks[0], fabs((double)residual));
    peaks[1] = higher_peak(peaks[1], fabs((double)diagonal_term));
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

PORTABLE void perform_block_faces(cell_visit at)
{
    const relax_task *const task = at.task;
    UNROLL_ON_GPU
    for (int axis = 0; axis < AXES; axis++) {
        if (axis == task->between.axis) {
            real_store(task->to, at.index,
                       block_face_alpha(&task->level, &task->between.transfer, at.cell, axis));
        }
    }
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
    real_bits bits = bits_of_real(real_at(at.task->to, at.index));

    /* Equal magnitudes round alike, and a zero is exact. The flip changes neither test, so it can be undone.
     */
    const real_bits magnitude = bits << 1 >> (2 + FLIPPED_BIT);
    bits ^= magnitude != 0 ? philox(magnitude, 0).word[0] & 1U << FLIPPED_BIT : 0;
    real_store(at.task->to, at.index, real_of_bits(bits));
}
