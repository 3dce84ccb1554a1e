/* What is reported of a solution: fluxes, energy, probes and the picture. report_tasks.h has their meaning.
 */
#pragma once

#include "gpu/kinds/relax/ops/sample.h"
#include "gpu/kinds/relax/ops/visit.h"

/* Through one face of a cell. Conductance and inflow are for each unit of the cell's volume. */
typedef struct {
    double conductance; /* 0 at a Neumann wall */
    double beyond;      /* u in the next cell, or at the wall */
    double inflow;
} face_flow;

PORTABLE face_flow flow_through(const relax_level *level, const void *solution, const wall_data *walls,
                                grid_cell cell, int axis, int side)
{
    face_flow flow = {level->coupling[axis] * face_alpha(level, cell, axis, side), 0, 0};
    if (flow.conductance == 0) {
        return flow; /* u may be NaN on either side */
    }
    if (!is_at_wall(level, cell, axis, side)) {
        flow.beyond = real_at(solution, shape_index(level->shape, cell_beside(level, cell, axis, side)));
    } else {
        const void *const data = walls->values[axis][side];
        const double given =
            data != NULL
                ? real_at(data, shape_index(shape_of_wall(level->shape, axis), moved_to(cell, axis, 0)))
                : 0;
        if (level->walls[axis][side] == WALL_NEUMANN) {
            const face_flow fed = {0, 0, flow.conductance * walls->spacing[axis] * given};
            return fed;
        }
        flow.conductance *= 2;
        flow.beyond = given;
    }
    flow.inflow = flow.conductance * (flow.beyond - real_at(solution, shape_index(level->shape, cell)));
    return flow;
}

PORTABLE face_flow flow_at(cell_visit at, grid_cell cell, int axis, int side)
{
    return flow_through(&at.task->level, at.task->from, &at.task->report.walls, cell, axis, side);
}

PORTABLE void add_link_energy(cell_visit at, double conductance, double u, double beyond)
{
    if (conductance > 0) {
        at.reduction->sums[0] += conductance * (beyond - u) * (beyond - u) / 2;
        at.reduction->sums[1] += (beyond > 0.5) != (u > 0.5);
    }
}

/* Each link is counted by the cell below it, or by the only one that it has. */
PORTABLE void perform_energy(cell_visit at)
{
    const relax_level *const level = &at.task->level;
    const double u = real_at(at.task->from, at.index);
    if (at.is_inner) {
        const cell_stencil here = stencil_at(level, at.task->from, at.cell, true);
        UNROLL
        for (int axis = 0; axis < AXES; axis++) {
            if (axis < stencil_axes(level)) {
                add_link_energy(at, here.links.to[axis][1], u, here.u.beside[axis][1]);
            }
        }
        return;
    }
    UNROLL
    for (int face = 0; face < 2 * AXES; face++) {
        const int axis = face / 2;
        if (axis < stencil_axes(level) && (face % 2 == 1 || is_at_wall(level, at.cell, axis, 0))) {
            const face_flow flow = flow_at(at, at.cell, axis, face % 2);
            add_link_energy(at, flow.conductance, u, flow.beyond);
        }
    }
}

PORTABLE void perform_wall_flux(cell_visit at)
{
    const int axis = at.task->report.axis;
    const int side = at.task->report.side;
    const grid_cell cell = moved_to(at.cell, axis, side == 0 ? 0 : at.task->level.shape.cells[axis] - 1);
    at.reduction->sums[0] += flow_at(at, cell, axis, side).inflow;
}

PORTABLE void perform_region_flux(cell_visit at)
{
    const relax_level *const level = &at.task->level;
    if (level->roles[at.index] != at.task->report.role) {
        return;
    }
    UNROLL
    for (int face = 0; face < 2 * AXES; face++) {
        if (face / 2 < stencil_axes(level)) {
            at.reduction->sums[0] -= flow_at(at, at.cell, face / 2, face % 2).inflow;
        }
    }
}

/* -alpha grad u along an axis, at one face of a cell. It is 0 on the axis of rotation. */
PORTABLE double flux_density(cell_visit at, grid_cell cell, int axis, int side)
{
    const double weight = radial_weight(&at.task->level, cell.at[1] + (axis == 1 ? side : 0.5));
    const double inflow = flow_at(at, cell, axis, side).inflow * at.task->report.walls.spacing[axis];
    return weight > 0 ? (side == 0 ? inflow : -inflow) / weight : 0;
}

/* Kernels differ in the sign that they give a zero, and adding 0 takes that away. */
PORTABLE void perform_solution_packing(cell_visit at)
{
    const grid_shape shape = at.task->level.shape;
    const grid_cell cell = shape_cell_at(shape, at.task->report.first + at.index, false);
    real_store(at.task->to, at.index, real_at(at.task->from, shape_index(shape, cell)) + 0);
}

PORTABLE void perform_flux_packing(cell_visit at)
{
    const relax_level *const level = &at.task->level;
    const grid_cell cell = shape_cell_at(level->shape, at.task->report.first + at.index, false);
    const bool is_free = is_free_cell(level, shape_index(level->shape, cell));
    UNROLL
    for (int axis = 0; axis < AXES; axis++) {
        if (axis < at.task->report.components) {
            const bool has_flux = is_free && axis < stencil_axes(level);
            const double flux =
                has_flux ? (flux_density(at, cell, axis, 0) + flux_density(at, cell, axis, 1)) / 2 : 0;
            real_store(at.task->to, at.index * at.task->report.components + axis, (real)flux + 0);
        }
    }
}

PORTABLE void perform_film_removing(cell_visit at)
{
    const relax_task *const task = at.task;
    const double u = real_at(task->from, shape_index(task->level.shape, cell_at_wall(at)));
    const double ambient = real_at(task->to, at.index);
    real_store(task->to, at.index,
               (real)(isnan(u) ? ambient : u + real_at(task->other, at.index) * (ambient - u)));
}

PORTABLE void perform_probing(cell_visit at)
{
    const relax_task *const task = at.task;
    const double *const point = (const double *)task->other + AXES * at.index;
    ((double *)task->to)[at.index] = task->report.is_nearest
                                         ? nearest_value(task->level.shape, task->from, point)
                                         : interpolated(&task->level, task->from, &task->report.walls, point);
}

PORTABLE void perform_drawing(cell_visit at)
{
    const relax_task *const task = at.task;
    const grid_cell pixel = moved_to(at.cell, 1, task->picture.top + at.cell.at[1]);
    const double value = pixel_value(&task->level, task->from, task->picture.pixels, pixel);
    const double shade = rint(fma(task->picture.shades_per_unit, value, task->picture.shade_of_zero));
    const bool is_excluded = isnan(value) && task->picture.last_shade < UINT8_MAX;

    /* fmax makes NaN 0. */
    ((uint8_t *)task->to)[at.index] =
        is_excluded ? UINT8_MAX : (uint8_t)fmin(fmax(shade, 0.0), (double)task->picture.last_shade);
}
