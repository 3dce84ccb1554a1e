/* The nodes of a grid of frequencies. */
#pragma once

#include "gpu/genetics/diffusion/ops/pass.h"

/* Finite, so that 0 times it is 0. */
#define LOG_OF_ZERO (-1e30)

PORTABLE double end_weight(double stretch, int distance, int last)
{
    const double share = (double)distance / last;
    const double root = REPRODUCIBLE(sin)(M_PI_2 * share) * REPRODUCIBLE(cosh)(stretch * share);
    return root * root;
}

PORTABLE double node_frequency(grid_spacing spacing, int node, int last)
{
    const double derived = spacing.bias * end_weight(spacing.stretch, node, last);
    return spacing.top * (derived / (derived + end_weight(spacing.stretch, last - node, last)));
}

PORTABLE void fill_node(const diffusion_pass *pass, int index)
{
    const frequency_grid grid = pass->current->grid;
    const grid_spacing spacing = pass->solve->spacing;
    const int last = grid_nodes(grid, pass->solve->resolution) - 1;
    const double x = node_frequency(spacing, index, last);
    const double below = index > 0 ? x - node_frequency(spacing, index - 1, last) : 0;
    const double above = index < last ? node_frequency(spacing, index + 1, last) - x : 0;
    const double heterozygosity = x * (1 - x);
    const double push = 1 / (below + above);
    const bool is_inside = index > 0 && index < last;

    grid_node *const node = &pass->table[grid.first_node + index];
    node->frequency = x;
    node->heterozygosity = heterozygosity;
    node->viscosity = is_inside ? spacing.viscosity / last * (below + above) / 2 / heterozygosity : 0;
    node->drift_up = is_inside ? heterozygosity * push / above : 0;
    node->drift_down = is_inside ? heterozygosity * push / below : 0;
    node->push_up = index < last ? push : 0;
    node->push_down = index > 0 ? push : 0;
    node->log_frequency = index > 0 ? REPRODUCIBLE(log)(x) : LOG_OF_ZERO;
    node->log_complement = x < 1 ? REPRODUCIBLE(log1p)(-x) : LOG_OF_ZERO;
}
