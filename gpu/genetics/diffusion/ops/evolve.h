/*
 * Drift, selection, migration and mutation, by Douglas's alternating-direction method. With A_k the moves
 * along axis k and f the new mutations, a step of dt changes the masses m by
 *
 *     (1 - dt/2 A_d)^-1 ... (1 - dt/2 A_1)^-1 dt (A_1 m + ... + A_d m + f).
 *
 * That is of second order, and leaves an equilibrium as it is however long the step.
 */
#pragma once

#include "gpu/genetics/diffusion/ops/pass.h"

enum {
    ROWS_AT_A_TIME = 4
};

/* What moves a frequency along one line, where the other demes' frequencies are fixed. */
typedef struct {
    double drift;
    double selection;
    double dominance;
    double immigration;
    double immigrants; /* those with the derived allele */
} line_forces;

PORTABLE line_forces forces_on_line(const step_forces *forces, const double *frequencies, int axis_count)
{
    line_forces line = {forces->drift, forces->selection, forces->dominance, forces->immigration, 0};
    UNROLL
    for (int from = 0; from < MAX_DEMES_AT_ONCE; from++) {
        if (from < axis_count) {
            line.immigrants += forces->migration[from] * frequencies[from];
        }
    }
    return line;
}

PORTABLE double mean_change(const line_forces *line, const grid_node *node)
{
    return node->heterozygosity * (line->selection + line->dominance * node->frequency) +
           (line->immigrants - line->immigration * node->frequency);
}

PORTABLE double drift_at(const line_forces *line, const grid_node *node)
{
    return line->drift + node->viscosity * fabs(mean_change(line, node));
}

PORTABLE double rate_up(const line_forces *line, const grid_node *node)
{
    return drift_at(line, node) * node->drift_up + mean_change(line, node) * node->push_up;
}

PORTABLE double rate_down(const line_forces *line, const grid_node *node)
{
    return drift_at(line, node) * node->drift_down - mean_change(line, node) * node->push_down;
}

/* Finds a mass's place and frequency on each axis. Returns its cell of the samples' axes. */
PORTABLE int locate_mass(const diffusion_pass *pass, int axis_count, int index, int *places,
                         double *frequencies)
{
    unsigned rest = (unsigned)index;
    UNROLL
    for (int axis = MAX_DEMES_AT_ONCE - 1; axis >= 0; axis--) {
        places[axis] = 0;
        frequencies[axis] = 0;
        if (axis < axis_count) {
            const unsigned extent = (unsigned)pass->axes[axis].extent;
            places[axis] = (int)(rest % extent);
            frequencies[axis] = pass->axes[axis].nodes[places[axis]].frequency;
            rest /= extent;
        }
    }
    return (int)rest;
}

PORTABLE double net_inflow(const line_forces *line, const axis_view *axis, int place, const double *mass)
{
    /* At an end the node stands in for its missing neighbour, since its rate that way is 0. */
    const int below = place > 0 ? -1 : 0;
    const int above = place + 1 < axis->extent ? 1 : 0;
    const grid_node *const node = &axis->nodes[place];
    const double from_below = rate_up(line, node + below) * mass[below * axis->stride] * -below;
    const double from_above = rate_down(line, node + above) * mass[above * axis->stride] * above;
    return from_below + from_above - (rate_up(line, node) + rate_down(line, node)) * *mass;
}

/*
 * The explicit pass, for one mass. Mutations enter at each deme's first frequency above 0, so many that the
 * sum of their frequencies is 1 a generation.
 */
PORTABLE void find_change(const diffusion_pass *pass, int axis_count, int index)
{
    int places[MAX_DEMES_AT_ONCE];
    double frequencies[MAX_DEMES_AT_ONCE];
    locate_mass(pass, axis_count, index, places, frequencies);
    double change = 0;
    UNROLL
    for (int axis = 0; axis < MAX_DEMES_AT_ONCE; axis++) {
        if (axis < axis_count) {
            const line_forces line = forces_on_line(&pass->forces[axis], frequencies, axis_count);
            change += 2 * net_inflow(&line, &pass->axes[axis], places[axis], &pass->masses[index]);
            if (index == pass->axes[axis].stride) {
                change += pass->generations / frequencies[axis];
            }
        }
    }
    pass->next[index] = change;
}

/* Where a line's system is. The ratios of all lines lie side by side, whichever way the lines run. */
typedef struct {
    double *changes;
    int stride;
    double *ratios;
    int ratio_stride;
} line_system;

/* What Gaussian elimination carries from one row of a line to the next. */
typedef struct {
    double rate_up;
    double inverse_pivot;
    double change;
} eliminated_row;

/*
 * Each pivot depends on the last through a division, which is slow. But pivots are ratios of the matrix's
 * leading minors, which need none, so the divisions of several rows overlap. So do their loads.
 */
PORTABLE void eliminate_rows(const line_forces *line, const axis_view *axis, int first, eliminated_row *last,
                             const line_system *rows)
{
    double ups[ROWS_AT_A_TIME];
    double downs[ROWS_AT_A_TIME];
    double given[ROWS_AT_A_TIME];
    UNROLL
    for (int k = 0; k < ROWS_AT_A_TIME; k++) {
        const int place = first + k < axis->extent ? first + k : first;
        ups[k] = rate_up(line, &axis->nodes[place]);
        downs[k] = rate_down(line, &axis->nodes[place]);
        given[k] = rows->changes[place * rows->stride];
    }
    double earlier_minor = last->inverse_pivot;
    double minor = 1;
    double scaled_change = last->change; /* times `minor` */
    UNROLL
    for (int k = 0; k < ROWS_AT_A_TIME; k++) {
        const double next_minor = (1 + ups[k] + downs[k]) * minor - last->rate_up * downs[k] * earlier_minor;
        const double inverse = 1 / next_minor;
        const double ratio = downs[k] * last->inverse_pivot;
        scaled_change = given[k] * minor + last->rate_up * scaled_change;
        last->rate_up = ups[k];
        last->inverse_pivot = minor * inverse;
        last->change = scaled_change * inverse;
        earlier_minor = minor;
        minor = next_minor;
        if (first + k < axis->extent) {
            rows->changes[(first + k) * rows->stride] = last->change;
            rows->ratios[(first + k) * rows->ratio_stride] = ratio;
        }
    }
}

/* Back substitution from the row `first` down. Returns what it adds to the next row. */
PORTABLE double substitute_rows(const line_system *rows, int first, double carried, double *results,
                                bool adds)
{
    double given[ROWS_AT_A_TIME];
    double factors[ROWS_AT_A_TIME];
    double bases[ROWS_AT_A_TIME];
    UNROLL
    for (int k = 0; k < ROWS_AT_A_TIME; k++) {
        const int place = k <= first ? first - k : first;
        given[k] = rows->changes[place * rows->stride];
        factors[k] = rows->ratios[place * rows->ratio_stride];
        bases[k] = adds ? results[place * rows->stride] : 0;
    }
    UNROLL
    for (int k = 0; k < ROWS_AT_A_TIME; k++) {
        const double change = given[k] + carried;
        carried = factors[k] * change;
        if (k <= first) {
            results[(first - k) * rows->stride] = bases[k] + change;
        }
    }
    return carried;
}

/* The implicit pass, for one line: a tridiagonal system. Along axis 0, the last, it adds the change to the
 * masses. */
PORTABLE void solve_line(const diffusion_pass *pass, int axis_count, int along, int line_index)
{
    const axis_view axis = pass->axes[along];
    const int start = line_start(line_index, axis.stride, axis.extent);
    int places[MAX_DEMES_AT_ONCE];
    double frequencies[MAX_DEMES_AT_ONCE];
    locate_mass(pass, axis_count, start, places, frequencies);
    const line_forces line = forces_on_line(&pass->forces[along], frequencies, axis_count);
    const line_system rows = {pass->next + start, axis.stride, pass->ratios + line_index,
                              pass->mass_count / axis.extent};

    eliminated_row last = {0, 0, 0};
    for (int first = 0; first < axis.extent; first += ROWS_AT_A_TIME) {
        eliminate_rows(&line, &axis, first, &last, &rows);
    }
    const bool is_last = along == 0;
    double *const results = is_last ? pass->masses + start : rows.changes;
    double carried = 0;
    for (int first = axis.extent - 1; first >= 0; first -= ROWS_AT_A_TIME) {
        carried = substitute_rows(&rows, first, carried, results, is_last);
    }
}
