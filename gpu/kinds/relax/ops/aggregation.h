/*
 * Between the grid and the first graph of algebraic multigrid.
 *
 * The grid is cut into blocks of two cells along each axis, and each block into aggregates: the sets of its
 * cells that strong links join. An aggregate is a node of the graph. One thread has a block to itself.
 */
#pragma once

#include "gpu/kinds/relax/ops/stencil.h"
#include "gpu/kinds/relax/ops/task.h"

enum {
    BLOCK_CELLS = 1 << AXES,
    LABEL_BITS = 4,
    NO_LABEL = (1 << LABEL_BITS) - 1,

    /* Those of one aggregate: the rest of its block, and one for each outer face of the block. */
    MAX_NEIGHBOURS = BLOCK_CELLS - 1 + AXES * BLOCK_CELLS
};

/* A cell's number within its block has a bit for each axis. */
PORTABLE grid_cell cell_in_block(grid_cell block, int number)
{
    const grid_cell cell = {{2 * block.at[0] + (number & 1), 2 * block.at[1] + (number >> 1 & 1),
                             2 * block.at[2] + (number >> 2)}};
    return cell;
}

PORTABLE int label_of(uint32_t labels, int number)
{
    return (int)(labels >> LABEL_BITS * number & NO_LABEL);
}

/* A bit for each cell's number. */
PORTABLE uint32_t cells_with_label(uint32_t labels, int label)
{
    uint32_t cells = 0;
    UNROLL
    for (int number = 0; number < BLOCK_CELLS; number++) {
        cells |= (uint32_t)(label_of(labels, number) == label) << number;
    }
    return cells;
}

PORTABLE uint32_t with_label(uint32_t labels, int number, int label)
{
    return labels ^ (uint32_t)(label_of(labels, number) ^ label) << LABEL_BITS * number;
}

/* The index of the block that it is in. */
PORTABLE int64_t block_of_cell(const cell_aggregates *map, grid_cell cell)
{
    const grid_cell block = {{cell.at[0] >> 1, cell.at[1] >> 1, cell.at[2] >> 1}};
    return shape_index(map->blocks, block);
}

PORTABLE int node_of_cell(const cell_aggregates *map, grid_cell cell)
{
    const int64_t index = block_of_cell(map, cell);
    const int label =
        label_of(map->labels[index], (cell.at[0] & 1) | (cell.at[1] & 1) << 1 | (cell.at[2] & 1) << 2);
    return label == NO_LABEL ? NO_NODE : map->first_node[index] + label;
}

/* --- Finding the aggregates --- */

typedef struct {
    double weights[BLOCK_CELLS];
    double upward[BLOCK_CELLS][AXES]; /* the conductance to the next cell along each axis */
    uint32_t labels;
} block_links;

PORTABLE block_links links_in_block(const relax_level *level, grid_cell block)
{
    block_links found = {{0}, {{0}}, UINT32_MAX};
    UNROLL
    for (int number = 0; number < BLOCK_CELLS; number++) {
        const grid_cell cell = cell_in_block(block, number);
        if (!shape_holds(level->shape, cell) || !is_free_cell(level, shape_index(level->shape, cell))) {
            continue;
        }
        const cell_links links = links_of(level, cell);
        UNROLL
        for (int axis = 0; axis < AXES; axis++) {
            found.weights[number] += (double)links.to[axis][0] + links.to[axis][1];
            found.upward[number][axis] = links.to[axis][1];
        }
        /* A cell that floats by itself is a piece, and so needs a node. */
        if (links.sink == 0 || links.sink < DOMINANT_LEAK * found.weights[number]) {
            found.labels = with_label(found.labels, number, number);
        }
    }
    return found;
}

PORTABLE double loss_in_block(const block_links *block, int label, int other_label)
{
    double weight = 0;
    double other_weight = 0;
    double between = 0;
    UNROLL
    for (int number = 0; number < BLOCK_CELLS; number++) {
        const int own = label_of(block->labels, number);
        weight += own == label ? block->weights[number] : 0;
        other_weight += own == other_label ? block->weights[number] : 0;
        UNROLL
        for (int axis = 0; axis < AXES; axis++) {
            const int above = label_of(block->labels, number | 1 << axis);
            const bool joins =
                (own == label && above == other_label) || (own == other_label && above == label);
            between += joins ? block->upward[number][axis] : 0;
        }
    }
    return between > 0 ? merging_loss(weight, other_weight, between) : INFINITY;
}

PORTABLE uint32_t relabelled(uint32_t labels, int from, int to)
{
    UNROLL
    for (int number = 0; number < BLOCK_CELLS; number++) {
        labels = label_of(labels, number) == from ? with_label(labels, number, to) : labels;
    }
    return labels;
}

/* Each aggregate is labelled by the number of its first cell. */
PORTABLE uint32_t merged_labels(block_links block)
{
    /* Twice over the edges, since two aggregates that have grown may have more links between them. */
    for (int edge = 0; edge < 2 * AXES * BLOCK_CELLS; edge++) {
        const int number = edge % BLOCK_CELLS;
        const int label = label_of(block.labels, number);
        const int other = label_of(block.labels, number | 1 << edge / BLOCK_CELLS % AXES);
        if (label != other && label != NO_LABEL && other != NO_LABEL &&
            loss_in_block(&block, label, other) <= MAX_LOSS) {
            block.labels = relabelled(block.labels, (int)greater(label, other), (int)lesser(label, other));
        }
    }
    return block.labels;
}

/* Labels a block's aggregates from 0, and returns their count. */
PORTABLE int split_block(block_links block, uint32_t *labels)
{
    *labels = merged_labels(block);
    int count = 0;
    for (int number = 0; number < BLOCK_CELLS; number++) {
        if (label_of(*labels, number) == number) {
            *labels = relabelled(*labels, number, count++);
        }
    }
    return count;
}

/* --- Linking them --- */

typedef struct {
    int count;
    int neighbours[MAX_NEIGHBOURS];
    double conductances[MAX_NEIGHBOURS];
    double leak;
} aggregate_links;

PORTABLE void add_link(aggregate_links *found, int neighbour, double conductance)
{
    int place = 0;
    while (place < found->count && found->neighbours[place] != neighbour) {
        place++;
    }
    if (place == found->count) {
        found->neighbours[found->count] = neighbour;
        found->conductances[found->count++] = 0;
    }
    found->conductances[place] += conductance;
}

PORTABLE void add_links_of_cell(const relax_level *level, const cell_aggregates *map, grid_cell cell,
                                int node, aggregate_links *found)
{
    const cell_links links = links_of(level, cell);
    found->leak += links.sink;
    UNROLL
    for (int face = 0; face < 2 * AXES; face++) {
        const double conductance = links.to[face / 2][face % 2];
        const int neighbour =
            conductance > 0 ? node_of_cell(map, cell_beside(level, cell, face / 2, face % 2)) : node;
        if (neighbour == NO_NODE) {
            found->leak += conductance;
        } else if (neighbour != node) {
            add_link(found, neighbour, conductance);
        }
    }
}

PORTABLE void find_aggregate_links(const relax_level *level, const cell_aggregates *map, grid_cell block,
                                   int label, aggregate_links *found)
{
    const int64_t index = shape_index(map->blocks, block);
    found->count = 0;
    found->leak = 0;
    for (int number = 0; number < BLOCK_CELLS; number++) {
        if (label_of(map->labels[index], number) == label) {
            add_links_of_cell(level, map, cell_in_block(block, number), map->first_node[index] + label,
                              found);
        }
    }
}

/* The bits of a block's coordinates, in the order in which a uniform grid would be paired along them. */
PORTABLE uint32_t key_of_block(grid_cell block, uint64_t pairing_axes)
{
    uint32_t key = 0;
    for (int bit = 0; bit < 32; bit++) {
        const int axis = (int)(pairing_axes >> 2 * bit & 3);
        UNROLL
        for (int other = 0; other < AXES; other++) {
            key |= other == axis ? (uint32_t)(block.at[other] & 1) << bit : 0;
            block.at[other] >>= other == axis;
        }
    }
    return key;
}

PORTABLE void write_aggregate(const graph *network, int node, const aggregate_links *found, double scale)
{
    network->leaks[node] = single_conductance(scale * found->leak);
    double diagonal = network->leaks[node];
    for (int k = 0; k < found->count; k++) {
        const graph_link link = {found->neighbours[k], single_conductance(scale * found->conductances[k])};
        network->links[network->first_link[node] + k] = link;
        diagonal += link.conductance;
    }
    network->diagonals[node] = (float)diagonal;
}

/* --- In a cycle --- */

PORTABLE double piece_weight(const relax_level *level, grid_cell cell, piece_weighting weighting)
{
    if (weighting == BY_DIAGONAL) {
        const cell_links links = links_of(level, cell);
        return links_diagonal(&links);
    }
    return weighting == BY_VOLUME ? radial_weight(level, cell.at[1] + 0.5) : 1;
}

/* The graph's operator is -L, scaled. */
PORTABLE double rhs_of_residual(const cell_aggregates *map, real residual)
{
    return -map->scale * residual;
}

PORTABLE real corrected_by_node(const cell_aggregates *map, const void *corrections, grid_cell cell,
                                real value)
{
    const int node = node_of_cell(map, cell);
    return (real)(value + (node != NO_NODE ? ((const double *)corrections)[node] : 0));
}
