/* The K-cycle and the means of floating pieces, a node at a time. */
#pragma once

#include "gpu/kinds/relax/amg/graph_task.h"

/* A GPU waits for each load that follows from another, so it reads a list this many entries at a time. */
enum {
#ifdef __CUDA_ARCH__
    LIST_BATCH = 6
#else
    LIST_BATCH = 1
#endif
};

/* What the reductions of the K-cycle's steps hold. `first` and `second` are their corrections. */
enum {
    STEP_ENERGY,  /* correction . A correction */
    STEP_SLOPE,   /* correction . rhs */
    STEP_COUPLING /* second . A first */
};

/* Past the end of the node's list, it is a link that conducts nothing. */
PORTABLE graph_link link_or_none(const graph *network, int node, int link, int end)
{
    const graph_link none = {node, 0};
    return link < end ? network->links[link] : none;
}

/* A node's part of A x, and its shares of two products, which are summed by link so that nothing cancels. */
typedef struct {
    double outflow;
    double energy;   /* x . A x */
    double coupling; /* x . A y */
} node_flows;

/* Differences come first, since good conductors are nearly level. */
PORTABLE node_flows flows_at(const graph *network, const double *x, const double *y, int node)
{
    const double leak = network->leaks[node] * x[node];
    const int end = network->first_link[node + 1];
    node_flows flows = {leak, leak * x[node], leak * y[node]};
    for (int first = network->first_link[node]; first < end; first += LIST_BATCH) {
        UNROLL
        for (int k = 0; k < LIST_BATCH; k++) {
            const graph_link tie = link_or_none(network, node, first + k, end);
            const double fall = x[node] - x[tie.neighbour];
            const double flow = tie.conductance * fall;
            flows.outflow += flow;
            flows.energy = fma(flow / 2, fall, flows.energy);
            flows.coupling = fma(flow / 2, y[node] - y[tie.neighbour], flows.coupling);
        }
    }
    return flows;
}

PORTABLE double sum_over_members(const grouping *groups, const double *values, int group)
{
    const int end = groups->first_member[group + 1];
    double sum = 0;
    for (int first = groups->first_member[group]; first < end; first += LIST_BATCH) {
        UNROLL
        for (int k = 0; k < LIST_BATCH; k++) {
            const double value = values[groups->members[lesser(first + k, end - 1)]];
            sum += first + k < end ? value : 0;
        }
    }
    return sum;
}

/* A floating piece that has become one node has no equation left. */
PORTABLE double over_diagonal(const float *diagonals, int node, double value)
{
    return diagonals[node] > 0 ? value / diagonals[node] : 0;
}

/* Gives a node its rhs, and in `spare` the first sweep's value, which needs no neighbour. */
PORTABLE void begin_correction(const level_vectors *vectors, const float *diagonals, double omega, int node,
                               double rhs)
{
    vectors->rhs[node] = rhs;
    vectors->spare[node] = omega * over_diagonal(diagonals, node, rhs);
}

PORTABLE void begin_cycle(const graph_task *task, int node)
{
    const level_vectors *const own = &task->vectors.own;
    begin_correction(own, task->network.diagonals, task->vectors.omega, node, own->rhs[node]);
}

PORTABLE double node_residual(const graph_task *task, int node)
{
    const double *const x = task->vectors.from;
    return task->vectors.own.rhs[node] - flows_at(&task->network, x, x, node).outflow;
}

/* A Jacobi sweep. */
PORTABLE void smooth_node(const graph_task *task, int node)
{
    const double change = over_diagonal(task->network.diagonals, node, node_residual(task, node));
    task->vectors.to[node] = fma(task->vectors.omega, change, task->vectors.from[node]);
}

PORTABLE void store_node_residual(const graph_task *task, int node)
{
    task->vectors.to[node] = node_residual(task, node);
}

/* Sums the residuals that are in `to`. */
PORTABLE void restrict_to_node(const graph_task *task, int coarse)
{
    begin_correction(&task->vectors.coarse, task->vectors.coarse_diagonals, task->vectors.omega, coarse,
                     sum_over_members(&task->groups, task->vectors.to, coarse));
}

/* Onto `from`. */
PORTABLE void prolong_to_node(const graph_task *task, int node)
{
    if (task->groups.parents[node] != NO_NODE) {
        task->vectors.from[node] += task->vectors.coarse.solution[task->groups.parents[node]];
    }
}

/* On a level with no links. */
PORTABLE void solve_node(const graph_task *task, int node)
{
    const level_vectors *const own = &task->vectors.own;
    own->solution[node] = over_diagonal(task->network.diagonals, node, own->rhs[node]);
}

/* Leaves A solution in `spare`. */
PORTABLE void measure_first(const graph_task *task, int node, graph_reduction *reduction)
{
    const level_vectors *const own = &task->vectors.own;
    const node_flows flows = flows_at(&task->network, own->solution, own->solution, node);
    reduction->sums[STEP_ENERGY] += flows.energy;
    reduction->sums[STEP_SLOPE] += own->solution[node] * own->rhs[node];
    own->spare[node] = flows.outflow;
}

PORTABLE void measure_second(const graph_task *task, int node, graph_reduction *reduction)
{
    const level_vectors *const own = &task->vectors.own;
    const node_flows flows = flows_at(&task->network, own->second, own->solution, node);
    reduction->sums[STEP_ENERGY] += flows.energy;
    reduction->sums[STEP_SLOPE] += own->second[node] * own->rhs[node];
    reduction->sums[STEP_COUPLING] += flows.coupling;
}

PORTABLE double first_step_length(const level_vectors *own)
{
    const double *const first = own->steps[0].sums;
    return first[STEP_ENERGY] > 0 ? first[STEP_SLOPE] / first[STEP_ENERGY] : 0;
}

PORTABLE void update_rhs(const graph_task *task, int node)
{
    const level_vectors *const own = &task->vectors.own;
    begin_correction(own, task->network.diagonals, task->vectors.omega, node,
                     fma(-first_step_length(own), own->spare[node], own->rhs[node]));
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
    task->vectors.coarse.rhs[coarse] = sum_over_members(&task->groups, task->vectors.own.rhs, coarse);
    task->vectors.coarse.second[coarse] = sum_over_members(&task->groups, task->vectors.own.second, coarse);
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
