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

/* The graph's operator is -L, scaled. */
PORTABLE void perform_restriction_to_nodes(cell_visit at)
{
    const relax_task *const task = at.task;
    const cell_aggregates *const map = &task->nodes.map;
    double values[BLOCK_CELLS] = {0};
    UNROLL
    for (int number = 0; number < BLOCK_CELLS; number++) {
        if (label_of(map->labels[at.index], number) != NO_LABEL) {
            values[number] = -map->scale * residual_at(&task->level, task->from, task->other,
                                                       cell_in_block(at.cell, number));
        }
    }
    store_aggregate_sums(map, at.index, values, (double *)task->to);
}

PORTABLE void perform_prolongation_from_nodes(cell_visit at)
{
    const relax_task *const task = at.task;
    const int node = node_of_cell(&task->nodes.map, at.cell);
    const double correction = node != NO_NODE ? ((const double *)task->other)[node] : 0;
    real_store(task->to, at.index, (real)(real_at(task->from, at.index) + correction));
}

PORTABLE void perform_summing_for_nodes(cell_visit at)
{
    const relax_task *const task = at.task;
    const cell_aggregates *const map = &task->nodes.map;
    double values[BLOCK_CELLS] = {0};
    UNROLL
    for (int number = 0; number < BLOCK_CELLS; number++) {
        if (label_of(map->labels[at.index], number) != NO_LABEL) {
            const grid_cell cell = cell_in_block(at.cell, number);
            const double value =
                task->from != NULL ? real_at(task->from, shape_index(task->level.shape, cell)) : 1;
            values[number] = value * piece_weight(&task->level, cell, task->nodes.weighting);
        }
    }
    store_aggregate_sums(map, at.index, values, (double *)task->to);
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
