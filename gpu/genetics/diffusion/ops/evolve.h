/*
 * Drift, selection, migration and mutation, by Douglas's alternating-direction method. With A_k the moves
 * along axis k in half of a time step, and f the new mutations in that time, the step changes the masses m by
 *
 *     2 (1 - A_1)^-1 ... (1 - A_d)^-1 (A_1 m + ... + A_d m + f).
 *
 * That is of second order, and leaves an equilibrium as it is however long the step. A_d m is never
 * computed, since (1 - A_d)^-1 A_d m = (1 - A_d)^-1 m - m. So one deme needs no explicit pass at all.
 */
#pragma once

#include "gpu/genetics/diffusion/ops/lines.h"

/* Finds a mass's place and frequency on each axis. */
PORTABLE void locate_mass(const diffusion_pass *pass, int axis_count, int index, int *places,
                          double *frequencies)
{
    UNROLL
    for (int axis = MAX_DEMES_AT_ONCE - 1; axis >= 0; axis--) {
        places[axis] = 0;
        frequencies[axis] = 0;
        if (axis < axis_count) {
            const int slower = (int)multiply_high((unsigned)index, pass->axes[axis].per_extent);
            places[axis] = index - slower * pass->axes[axis].extent;
            frequencies[axis] = pass->axes[axis].nodes[places[axis]].frequency;
            index = slower;
        }
    }
}

PORTABLE double net_inflow(const line_forces *line, const axis_view *axis, int place, const double *mass)
{
    /* At an end the node stands in for its missing neighbour, since its rate that way is 0. */
    const int below = place > 0 ? -1 : 0;
    const int above = place + 1 < axis->extent ? 1 : 0;
    const grid_node node = axis->nodes[place];
    const grid_node node_below = axis->nodes[place + below];
    const grid_node node_above = axis->nodes[place + above];
    const double mass_below = below != 0 ? mass[-axis->stride] : 0;
    const double mass_above = above != 0 ? mass[axis->stride] : 0;
    const double outflow = (rate_up(line, &node) + rate_down(line, &node)) * *mass;
    return multiply_add(rate_up(line, &node_below), mass_below,
                        multiply_add(rate_down(line, &node_above), mass_above, -outflow));
}

/*
 * f, for one deme. Mutations enter at its first frequency above 0, so many that the sum of their frequencies
 * is 1 a generation.
 */
PORTABLE double new_mutations(const diffusion_pass *pass, int part, int axis)
{
    return pass->forces[part][axis].generations / pass->axes[axis].nodes[1].frequency;
}

/* The explicit pass, for one mass: m + A_1 m + ... + A_(d-1) m + f. */
PORTABLE void move_explicitly(const diffusion_pass *pass, int axis_count, int part, int index)
{
    int places[MAX_DEMES_AT_ONCE];
    double frequencies[MAX_DEMES_AT_ONCE];
    locate_mass(pass, axis_count, index, places, frequencies);
    double mass = pass->masses[index];
    UNROLL
    for (int axis = 0; axis < MAX_DEMES_AT_ONCE; axis++) {
        if (axis < axis_count - 1) {
            const line_forces line = forces_on_line(&pass->forces[part][axis], frequencies, axis_count);
            mass += net_inflow(&line, &pass->axes[axis], places[axis], &pass->masses[index]);
        }
        if (axis < axis_count && index == pass->axes[axis].stride) {
            mass += new_mutations(pass, part, axis);
        }
    }
    pass->next[index] = mass;
}

/* The pass along the fastest axis is first, and subtracts m. That along axis 0 updates the masses. */
PORTABLE line_system system_of_line(const diffusion_pass *pass, int axis_count, int part, int along,
                                    int line_index)
{
    const axis_view axis = pass->axes[along];
    const int start = line_start(line_index, axis.stride, axis.extent);
    int places[MAX_DEMES_AT_ONCE];
    double frequencies[MAX_DEMES_AT_ONCE];
    locate_mass(pass, axis_count, start, places, frequencies);
    const bool is_first = along == axis_count - 1;
    const bool is_last = along == 0;

    line_system line;
    line.forces = forces_on_line(&pass->forces[part][along], frequencies, axis_count);
    line.nodes = axis.nodes;
    line.is_reversed = false;
    line.extent = axis.extent;
    line.stride = axis.stride;
    line.given = (axis_count == 1 ? pass->masses : pass->next) + start;
    line.eliminated = pass->next + start;
    line.ratios = pass->ratios + line_index;
    line.ratio_stride = axis.lines;
    line.masses = pass->masses + start;
    line.results = (is_last ? pass->masses : pass->next) + start;
    line.scale = is_last ? 2 : 1;
    line.mass_weight = is_first ? -1 : is_last;
    return line;
}

/* With one deme, the step is 2 (1 - A)^-1 (m + f) - (m + f) + f: this comes before and after the solve. */
PORTABLE void mutate_lone_deme(const diffusion_pass *pass, int axis_count, int part, int line_index)
{
    if (axis_count == 1 && line_index == 0) {
        pass->masses[1] += new_mutations(pass, part, 0);
    }
}

/* The implicit pass, for one line. */
PORTABLE void solve_line(const diffusion_pass *pass, int axis_count, int part, int along, int line_index)
{
    const line_system line = system_of_line(pass, axis_count, part, along, line_index);
    mutate_lone_deme(pass, axis_count, part, line_index);
    solve_rows(&line);
    mutate_lone_deme(pass, axis_count, part, line_index);
}
