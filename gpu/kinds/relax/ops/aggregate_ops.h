/* The tasks between the grid and its aggregates, a block or a cell at a time. aggregate_tasks.h has their
 * meaning. */
#pragma once

#include "gpu/kinds/relax/ops/aggregation.h"
#include "gpu/kinds/relax/ops/visit.h"

PORTABLE void perform_block_splitting(cell_visit at)
{
    const cell_aggregates *const map = &at.task->nodes.map;
    const block_links block = links_in_block(&at.task->level, at.cell);
    const int count = split_block(block, &map->labels[at.index]);
    relax_reduction own = {{(double)count, 0}, {0, 0}};
    map->first_node[at.index] = count;
    UNROLL
    for (int number = 0; number < BLOCK_CELLS; number++) {
        own.sums[1] += label_of(block.labels, number) != NO_LABEL;
        own.peaks[0] = fmax(own.peaks[0], block.weights[number]);
    }
    reduction_add(at.reduction, own);
}

PORTABLE void perform_link_counting(cell_visit at)
{
    const cell_aggregates *const map = &at.task->nodes.map;
    const int first = map->first_node[at.index];
    for (int node = first; node < map->first_node[at.index + 1]; node++) {
        aggregate_links found;
        find_aggregate_links(&at.task->level, map, at.cell, node - first, &found);
        at.task->nodes.network.first_link[node] = found.count;
        at.reduction->sums[0] += found.count;
    }
}

PORTABLE void perform_link_writing(cell_visit at)
{
    const cell_aggregates *const map = &at.task->nodes.map;
    const int first = map->first_node[at.index];
    for (int node = first; node < map->first_node[at.index + 1]; node++) {
        aggregate_links found;
        find_aggregate_links(&at.task->level, map, at.cell, node - first, &found);
        write_aggregate(&at.task->nodes.network, node, &found, map->scale);
        ((uint32_t *)at.task->to)[node] = key_of_block(at.cell, at.task->nodes.pairing_axes);
    }
}

PORTABLE double term_of_cell(task_operation operation, cell_visit at, grid_cell cell)
{
    const relax_task *const task = at.task;
    if (operation == TASK_RESTRICT_TO_NODES) {
        return rhs_of_residual(&task->nodes.map,
                               residual_at(&task->level, task->from, task->other, cell, at.is_inner));
    }
    const double value = task->from != NULL ? real_at(task->from, shape_index(task->level.shape, cell)) : 1;
    return value * piece_weight(&task->level, cell, task->nodes.weighting);
}

/* `operation` is the task's own, as a constant. */
PORTABLE void sum_over_aggregates(task_operation operation, cell_visit at)
{
    const cell_aggregates *const map = &at.task->nodes.map;
    const uint32_t labels = map->labels[at.index];
    const int first = map->first_node[at.index];
    const int count = map->first_node[at.index + 1] - first;
    for (int label = 0; label < count; label++) {
        double sum = 0;
        for (uint32_t members = cells_with_label(labels, label); members != 0; members &= members - 1) {
            sum += term_of_cell(operation, at, cell_in_block(at.cell, lowest_bit(members)));
        }
        ((double *)at.task->to)[first + label] = sum;
    }
}

PORTABLE void perform_restriction_to_nodes(cell_visit at)
{
    sum_over_aggregates(TASK_RESTRICT_TO_NODES, at);
}

PORTABLE void perform_summing_for_nodes(cell_visit at)
{
    sum_over_aggregates(TASK_SUM_FOR_NODES, at);
}

PORTABLE void perform_prolongation_from_nodes(cell_visit at)
{
    const relax_task *const task = at.task;
    real_store(task->to, at.index,
               corrected_by_node(&task->nodes.map, task->other, at.cell, real_at(task->from, at.index)));
}

PORTABLE void perform_mean_subtracting(cell_visit at)
{
    const relax_task *const task = at.task;
    const int node = node_of_cell(&task->nodes.map, at.cell);
    const double mean = node != NO_NODE ? ((const double *)task->other)[node] : 0;
    if (mean != 0) {
        const double part = mean * piece_weight(&task->level, at.cell, task->nodes.weighting);
        real_store(task->to, at.index, (real)(real_at(task->to, at.index) - part));
    }
}
