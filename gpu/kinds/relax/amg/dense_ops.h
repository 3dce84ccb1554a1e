/*
 * The last level of the cycle is solved exactly, as x = T^t D^-1 T rhs.
 *
 * Eliminating a node hands its links, its leak and its rhs on to its neighbours, in proportion to their
 * conductances. Nothing is subtracted, so no contrast is lost (Grassmann, Taksar and Heyman). T[i][j] is the
 * share of node j's rhs that reaches node i, and D holds the pivots.
 *
 * Row i of the matrix has T[i][j] in the columns before i, the links in those after it, and the leak last.
 * Once all nodes are eliminated, the transpose of T takes the links' place.
 */
#pragma once

#include "gpu/kinds/relax/amg/graph_task.h"

enum {
    DENSE_BATCH = 16 /* rows that a GPU reads at a time */
};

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

/* An item is an entry of T. */
PORTABLE void dense_transpose(const graph_task *task, int item)
{
    const int row = item / task->network.nodes;
    const int column = item % task->network.nodes;
    if (column < row) {
        dense_row(task, column)[row] = dense_row(task, row)[column];
    }
}

/* The node's value, plus those of the rows from `first` up to `end` times their entries in its column. */
PORTABLE double sum_down_column(const graph_task *task, const double *values, int node, int first, int end)
{
    double sum = values[node];
    for (; first < end; first += DENSE_BATCH) {
        UNROLL_ON_GPU
        for (int k = 0; k < DENSE_BATCH; k++) {
            const int row = (int)lesser(first + k, end - 1);
            const double share = dense_row(task, row)[node];
            sum = fma(first + k < end ? share : 0, values[row], sum);
        }
    }
    return sum;
}

PORTABLE void dense_forward(const graph_task *task, int node)
{
    const level_vectors *const own = &task->vectors.own;
    own->spare[node] = over_pivot(task, node, sum_down_column(task, own->rhs, node, 0, node));
}

PORTABLE void dense_backward(const graph_task *task, int node)
{
    const level_vectors *const own = &task->vectors.own;
    own->solution[node] = sum_down_column(task, own->spare, node, node + 1, task->network.nodes);
}
