/* What happens in an instant: demes split and mix, and samples are taken. */
#pragma once

#include "gpu/genetics/diffusion/ops/pass.h"

enum {
    INTERPOLATED_NODES = 6,
    SAMPLES_AT_A_TIME = 8
};

/* A binomial term below e^-70 changes no cell. */
#define NEGLIGIBLE_LOG (-70.0)

/* The last node but one that is not above a frequency. */
PORTABLE int node_below(const axis_view *axis, double frequency)
{
    int low = 0;
    int high = axis->extent - 1;
    while (high - low > 1) {
        const int middle = (low + high) / 2;
        if (axis->nodes[middle].frequency <= frequency) {
            low = middle;
        } else {
            high = middle;
        }
    }
    return low;
}

/*
 * Shares a mass among the nodes around its frequency, by Lagrange's weights, which keep its first five
 * moments. Sharing it between two nodes would add to the drift, by an amount that no extrapolation removes.
 */
PORTABLE void deposit(const axis_view *axis, double frequency, double mass, double *line)
{
    const int centred = node_below(axis, frequency) + 1 - INTERPOLATED_NODES / 2;
    const int first = (int)lesser(greater(centred, 0), axis->extent - INTERPOLATED_NODES);
    double nodes[INTERPOLATED_NODES];
    UNROLL
    for (int k = 0; k < INTERPOLATED_NODES; k++) {
        nodes[k] = axis->nodes[first + k].frequency;
    }
    UNROLL
    for (int k = 0; k < INTERPOLATED_NODES; k++) {
        double numerator = 1;
        double denominator = 1;
        UNROLL
        for (int other = 0; other < INTERPOLATED_NODES; other++) {
            if (other != k) {
                numerator *= frequency - nodes[other];
                denominator *= nodes[k] - nodes[other];
            }
        }
        line[(first + k) * axis->stride] += mass * (numerator / denominator);
    }
}

/* One line along the axis that the mixture replaces. For a new axis, the line begins as a single mass. */
PORTABLE void mix_line(const diffusion_pass *pass, int line_index)
{
    const mix_stage *const mix = &pass->current->mix;
    const bool is_new = mix->axis == NEW_AXIS;
    const int old_extent = is_new ? 1 : pass->axes[mix->axis].extent;
    const axis_view target = {pass->table + mix->grid.first_node,
                              grid_nodes(mix->grid, pass->solve->resolution),
                              is_new ? pass->grid_masses : pass->axes[mix->axis].stride, 0, 0};
    const int old_start = line_start(line_index, target.stride, old_extent);
    double *const line = pass->next + line_start(line_index, target.stride, target.extent);

    double from_others = 0; /* along its own axis the line starts at a frequency of 0 */
    for (int axis = 0; axis < pass->axis_count; axis++) {
        const axis_view *const from = &pass->axes[axis];
        from_others += mix->shares[axis] * from->nodes[place_along(from, old_start)].frequency;
    }
    for (int place = 0; place < target.extent; place++) {
        line[place * target.stride] = 0;
    }
    for (int place = 0; place < old_extent; place++) {
        const double mass = pass->masses[old_start + place * target.stride];
        const double own = is_new ? 0 : mix->shares[mix->axis] * pass->axes[mix->axis].nodes[place].frequency;
        if (mass != 0) {
            deposit(&target, fmin(from_others + own, pass->solve->spacing.top), mass, line);
        }
    }
}

PORTABLE double binomial_term(const grid_node *node, int chromosomes, int copies, double log_ways)
{
    const double logarithm =
        log_ways + copies * node->log_frequency + (chromosomes - copies) * node->log_complement;
    return logarithm > NEGLIGIBLE_LOG ? REPRODUCIBLE(exp)(logarithm) : 0;
}

PORTABLE double log_ways_to_choose(const diffusion_pass *pass, int chromosomes, int copies)
{
    const double *const log_factorials = pass->solve->log_factorials;
    return log_factorials[chromosomes] - log_factorials[copies] - log_factorials[chromosomes - copies];
}

/* A sample from a deme that is still followed: one mass, for one count of copies. */
PORTABLE void sample_mass(const diffusion_pass *pass, int item)
{
    const sample_stage sample = pass->current->sample;
    const axis_view *const axis = &pass->axes[sample.axis];
    const int copies = item / pass->mass_count;
    const int index = item % pass->mass_count;
    const double log_ways = log_ways_to_choose(pass, sample.chromosomes, copies);
    pass->next[item] = pass->masses[index] * binomial_term(&axis->nodes[place_along(axis, index)],
                                                           sample.chromosomes, copies, log_ways);
}

/* A deme's last sample: sums over its axis, for one count of copies and several lines, which share the terms.
 */
PORTABLE void sample_lines(const diffusion_pass *pass, int item)
{
    const sample_stage sample = pass->current->sample;
    const axis_view axis = pass->axes[sample.axis];
    const int lines = axis.lines;
    const int groups = (int)divide_up(lines, SAMPLES_AT_A_TIME);
    const int copies = item / groups;
    const int first_line = item % groups;
    const double log_ways = log_ways_to_choose(pass, sample.chromosomes, copies);

    int starts[SAMPLES_AT_A_TIME];
    double sums[SAMPLES_AT_A_TIME];
    UNROLL
    for (int k = 0; k < SAMPLES_AT_A_TIME; k++) {
        const int line = first_line + k * groups;
        starts[k] = line_start(line < lines ? line : first_line, axis.stride, axis.extent);
        sums[k] = 0;
    }
    for (int place = 0; place < axis.extent; place++) {
        const double term = binomial_term(&axis.nodes[place], sample.chromosomes, copies, log_ways);
        if (term != 0) {
            UNROLL
            for (int k = 0; k < SAMPLES_AT_A_TIME; k++) {
                sums[k] += term * pass->masses[starts[k] + place * axis.stride];
            }
        }
    }
    UNROLL
    for (int k = 0; k < SAMPLES_AT_A_TIME; k++) {
        if (first_line + k * groups < lines) {
            pass->next[copies * lines + first_line + k * groups] = sums[k];
        }
    }
}

PORTABLE void output_cell(const diffusion_pass *pass, int cell)
{
    const output_stage *const output = &pass->current->output;
    int rest = cell;
    int index = 0;
    for (int axis = output->axis_count - 1; axis >= 0; axis--) {
        index += rest % output->extents[axis] * output->strides[axis];
        rest /= output->extents[axis];
    }
    pass->solve->spectrum[cell] = pass->masses[index];
}
