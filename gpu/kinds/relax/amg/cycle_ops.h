/* The K-cycle and the means of floating pieces, a node at a time. */
#pragma once

#include "gpu/kinds/relax/amg/graph_task.h"

/* Two Jacobi sweeps with these weights are Chebyshev's polynomial for the upper 3/4 of the spectrum. */
#define FIRST_OMEGA 0.5617
#define SECOND_OMEGA 1.3895

/* What the reductions of the K-cycle's steps hold. `first` and `second` are their corrections. */
enum {
    STEP_ENERGY,  /* correction . A correction */
    STEP_SLOPE,   /* correction . rhs */
    STEP_COUPLING /* second . A first */
};

/* A x. Differences come first, since good conductors are nearly level. */
PORTABLE double outflow(const graph *network, const double *x, int node)
{
    double sum = network->leaks[node] * x[node];
    for (int link = network->first_link[node]; link < network->first_link[node + 1]; link++) {
        const graph_link tie = network->links[link];
        sum = fma((double)tie.conductance, x[node] - x[tie.neighbour], sum);
    }
    return sum;
}

/* A floating piece that has become one node has no equation left. */
PORTABLE double over_diagonal(const graph *network, int node, double value)
{
    return network->diagonals[node] > 0 ? value / network->diagonals[node] : 0;
}

PORTABLE void smooth_from_zero(const graph_task *task, int node)
{
    task->sweep.to[node] = task->sweep.omega * over_diagonal(&task->network, node, task->sweep.rhs[node]);
}

PORTABLE void smooth_node(const graph_task *task, int node)
{
    const sweeping_vectors *const sweep = &task->sweep;
    const double residual = sweep->rhs[node] - outflow(&task->network, sweep->from, node);
    sweep->to[node] = fma(sweep->omega, over_diagonal(&task->network, node, residual), sweep->from[node]);
}

/* The residual of `from`, summed over a coarse node's members. */
PORTABLE void restrict_to_node(const graph_task *task, int coarse)
{
    const grouping *const groups = &task->groups;
    double sum = 0;
    for (int member = groups->first_member[coarse]; member < groups->first_member[coarse + 1]; member++) {
        const int node = groups->members[member];
        sum += task->sweep.rhs[node] - outflow(&task->network, task->sweep.from, node);
    }
    task->sweep.to[coarse] = sum;
}

PORTABLE void prolong_to_node(const graph_task *task, int node)
{
    if (task->groups.parents[node] != NO_NODE) {
        task->sweep.to[node] += task->sweep.from[task->groups.parents[node]];
    }
}

/* A node's share of x . A y, summed link by link so that nothing large cancels. */
PORTABLE double energy_share(const graph *network, const double *x, const double *y, int node)
{
    double sum = 0;
    for (int link = network->first_link[node]; link < network->first_link[node + 1]; link++) {
        const graph_link tie = network->links[link];
        sum += tie.conductance * (x[node] - x[tie.neighbour]) * (y[node] - y[tie.neighbour]);
    }
    return sum / 2 + network->leaks[node] * x[node] * y[node];
}

/* Leaves A solution in `spare`. */
PORTABLE void measure_first(const graph_task *task, int node, graph_reduction *reduction)
{
    const level_vectors *const own = &task->vectors.own;
    reduction->sums[STEP_ENERGY] += energy_share(&task->network, own->solution, own->solution, node);
    reduction->sums[STEP_SLOPE] += own->solution[node] * own->rhs[node];
    own->spare[node] = outflow(&task->network, own->solution, node);
}

PORTABLE void measure_second(const graph_task *task, int node, graph_reduction *reduction)
{
    const level_vectors *const own = &task->vectors.own;
    reduction->sums[STEP_ENERGY] += energy_share(&task->network, own->second, own->second, node);
    reduction->sums[STEP_SLOPE] += own->second[node] * own->rhs[node];
    reduction->sums[STEP_COUPLING] += energy_share(&task->network, own->second, own->solution, node);
}

PORTABLE double first_step_length(const level_vectors *own)
{
    const double *const first = own->steps[0].sums;
    return first[STEP_ENERGY] > 0 ? first[STEP_SLOPE] / first[STEP_ENERGY] : 0;
}

PORTABLE void update_rhs(const graph_task *task, int node)
{
    const level_vectors *const own = &task->vectors.own;
    own->rhs[node] = fma(-first_step_length(own), own->spare[node], own->rhs[node]);
}

/* The mix of the corrections that leaves the error with the least energy. */
PORTABLE void combine_steps(const graph_task *task, int node)
{
    const level_vectors *const own = &task->vectors.own;
    const double *const first = own->steps[0].sums;
    const double *const second = own->steps[1].sums;
    double value = first_step_length(own) * own->solution[node];
    if (task->vectors.has_second_step && first[STEP_ENERGY] > 0) {
        const double overlap = second[STEP_COUPLING] / first[STEP_ENERGY];
        const double new_energy = second[STEP_ENERGY] - overlap * second[STEP_COUPLING];
        const bool is_independent = new_energy > FLT_EPSILON * second[STEP_ENERGY];
        const double length = is_independent ? second[STEP_SLOPE] / new_energy : 0;
        value += length * (own->second[node] - overlap * own->solution[node]);
    }
    own->solution[node] = value;
}

/* For a piece's mean, `rhs` holds sums of values and `second` sums of weights. */
PORTABLE void sum_members(const graph_task *task, int coarse)
{
    const grouping *const groups = &task->groups;
    double values = 0;
    double weights = 0;
    for (int member = groups->first_member[coarse]; member < groups->first_member[coarse + 1]; member++) {
        values += task->vectors.own.rhs[groups->members[member]];
        weights += task->vectors.own.second[groups->members[member]];
    }
    task->vectors.coarse.rhs[coarse] = values;
    task->vectors.coarse.second[coarse] = weights;
}

/*
 * Gives `solution` the mean of the floating piece that the node is in, or 0. Such a piece ends as one node
 * with no link and no leak. Sums those nodes, and their means.
 */
PORTABLE void find_piece_mean(const graph_task *task, int node, graph_reduction *reduction)
{
    const level_vectors *const own = &task->vectors.own;
    const int parent = task->groups.parents != NULL ? task->groups.parents[node] : NO_NODE;
    if (task->network.diagonals[node] > 0) {
        own->solution[node] = parent != NO_NODE ? task->vectors.coarse.solution[parent] : 0;
        return;
    }
    const double mean = own->second[node] > 0 ? own->rhs[node] / own->second[node] : 0;
    const graph_reduction piece = {{1, 0, 0}, mean};
    own->solution[node] = mean;
    graph_reduction_add(reduction, piece);
}
