/*
 * The last level of the cycle is solved exactly, as x = T^t D^-1 T rhs.
 *
 * Eliminating a node hands its links, its leak and its rhs on to its neighbours, in proportion to their
 * conductances. Nothing is subtracted, so no contrast is lost (Grassmann, Taksar and Heyman). T[i][j] is the
 * share of node j's rhs that reaches node i, and D holds the pivots.
 *
 * Row i of the matrix has T[i][j] in the columns before i, the links in those after it, and the leak last.
 */
#pragma once

#include "gpu/kinds/relax/amg/graph_task.h"

PORTABLE double *dense_row(const graph_task *task, int row)
{
    return task->vectors.dense.matrix + (int64_t)row * (task->network.nodes + 1);
}

/* The last node of a floating piece has a pivot of 0, and is grounded. */
PORTABLE double over_pivot(const graph_task *task, int node, double value)
{
    const double pivot = task->vectors.dense.pivots[node].sums[0];
    return pivot > 0 ? value / pivot : 0;
}

PORTABLE void dense_fill(const graph_task *task, int node)
{
    const graph *const network = &task->network;
    double *const row = dense_row(task, node);
    for (int link = network->first_link[node]; link < network->first_link[node + 1]; link++) {
        if (network->links[link].neighbour > node) {
            row[network->links[link].neighbour] = network->links[link].conductance;
        }
    }
    row[network->nodes] = network->leaks[node];
}

/* An item is a column after the step's own. */
PORTABLE void dense_pivot(const graph_task *task, int item, graph_reduction *reduction)
{
    const int step = task->vectors.dense.step;
    reduction->sums[0] += dense_row(task, step)[step + 1 + item];
}

/* An item is an entry in the rows after the step's own. */
PORTABLE void dense_eliminate(const graph_task *task, int item)
{
    const int step = task->vectors.dense.step;
    const int row = step + 1 + item / (task->network.nodes + 1);
    const int column = item % (task->network.nodes + 1);
    const double *const eliminated = dense_row(task, step);
    if (eliminated[row] > 0 && (column <= step || column > row)) {
        const double handed_on = column == step ? 1 : eliminated[column];
        dense_row(task, row)[column] += over_pivot(task, step, eliminated[row]) * handed_on;
    }
}

PORTABLE void dense_forward(const graph_task *task, int node)
{
    const level_vectors *const own = &task->vectors.own;
    const double *const shares = dense_row(task, node);
    double sum = own->rhs[node];
    for (int earlier = 0; earlier < node; earlier++) {
        sum = fma(shares[earlier], own->rhs[earlier], sum);
    }
    own->spare[node] = over_pivot(task, node, sum);
}

PORTABLE void dense_backward(const graph_task *task, int node)
{
    const level_vectors *const own = &task->vectors.own;
    double sum = own->spare[node];
    for (int later = node + 1; later < task->network.nodes; later++) {
        sum = fma(dense_row(task, later)[node], own->spare[later], sum);
    }
    own->solution[node] = sum;
}
