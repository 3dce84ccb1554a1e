/* The work of conjugate gradients on one cell. tasks.h has each operation's meaning. */
#pragma once

#include "gpu/kinds/relax/ops/tasks.h"
#include "gpu/kinds/relax/ops/visit.h"

/* Adds the products of what the correction and the direction fall by across one conductance. */
PORTABLE void add_energies(relax_reduction *products, double conductance, double of_correction,
                           double of_direction)
{
    double *const energies = products[WITH_ITSELF].sums;
    const double flow = conductance * of_correction;
    energies[OF_CORRECTION] = fma(flow, of_correction, energies[OF_CORRECTION]);
    energies[OF_DIRECTION] = fma(conductance * of_direction, of_direction, energies[OF_DIRECTION]);
    products[WITH_EACH_OTHER].sums[0] = fma(flow, of_direction, products[WITH_EACH_OTHER].sums[0]);
}

/* Each link is counted at its lower cell. Summed by link, nothing large cancels. */
PORTABLE void perform_direction_measuring(cell_visit at)
{
    const relax_task *const task = at.task;
    const double residual = real_at(task->other, at.index);
    const neighbourhood direction = stencil_at(&task->level, task->to, at.cell, at.is_inner).u;
    const cell_stencil correction = stencil_at(&task->level, task->from, at.cell, at.is_inner);
    double *const slopes = at.reduction[WITH_RESIDUAL].sums;
    slopes[OF_CORRECTION] = fma(residual, (double)correction.u.centre, slopes[OF_CORRECTION]);
    slopes[OF_DIRECTION] = fma(residual, (double)direction.centre, slopes[OF_DIRECTION]);
    add_energies(at.reduction, correction.links.sink, correction.u.centre, direction.centre);
    UNROLL
    for (int axis = 0; axis < AXES; axis++) {
        if (axis < stencil_axes(&task->level)) {
            add_energies(at.reduction, correction.links.to[axis][1],
                         correction.u.centre - correction.u.beside[axis][1],
                         direction.centre - direction.beside[axis][1]);
        }
    }
}

PORTABLE void perform_stepping(cell_visit at)
{
    const relax_task *const task = at.task;
    const bool is_free = is_free_cell(&task->level, at.index);
    const real step = (real)fma(task->weights.of_from, (double)real_at(task->from, at.index),
                                task->weights.of_other * real_at(task->other, at.index));
    const real u = real_at(task->to, at.index) + step;
    real_store(task->from, at.index, step);
    real_store(task->to, at.index, u);
    double *const peaks = at.reduction->peaks;
    peaks[LARGEST_STEP] = higher_peak(peaks[LARGEST_STEP], is_free ? fabs((double)step) : 0);
    peaks[LARGEST_U] = higher_peak(peaks[LARGEST_U], is_free ? fabs((double)u) : 0);
}
