/* The rates at which mass moves between the nodes of one line of the grid. */
#pragma once

#include "gpu/genetics/diffusion/ops/pass.h"

/* Fused on a GPU. Never on the CPU, so that processors with and without FMA agree in every bit. */
PORTABLE double multiply_add(double factor, double other_factor, double term)
{
#ifdef __CUDA_ARCH__
    return fma(factor, other_factor, term);
#else
    return factor * other_factor + term;
#endif
}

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
            line.immigrants = multiply_add(forces->migration[from], frequencies[from], line.immigrants);
        }
    }
    return line;
}

PORTABLE double mean_change(const line_forces *line, const grid_node *node)
{
    const double selection = multiply_add(line->dominance, node->frequency, line->selection);
    const double migration = multiply_add(-line->immigration, node->frequency, line->immigrants);
    return multiply_add(node->heterozygosity, selection, migration);
}

PORTABLE double drift_at(const line_forces *line, const grid_node *node)
{
    return multiply_add(node->viscosity, fabs(mean_change(line, node)), line->drift);
}

PORTABLE double rate_up(const line_forces *line, const grid_node *node)
{
    return multiply_add(drift_at(line, node), node->drift_up, mean_change(line, node) * node->push_up);
}

PORTABLE double rate_down(const line_forces *line, const grid_node *node)
{
    return multiply_add(drift_at(line, node), node->drift_down, -mean_change(line, node) * node->push_down);
}
