/*
 * Algebraic multigrid on a graph: its coarser levels, the K-cycle over them, and the means of its pieces.
 *
 * Nodes merge only where the link between them is strong beside their other ties. So good conductors that a
 * poor one keeps apart stay apart, however they lie, until each is a single node.
 */
#pragma once

#include "gpu/kinds/relax/amg/coarsen.h"

typedef struct {
    graph network;
    grouping groups; /* into the next level; all NULL on the last, which has no links */
    level_vectors vectors;
    int steps; /* of conjugate gradients in a thorough visit: 1 or 2 */
} graph_level;

typedef struct {
    graph_runner runner;
    graph_level *levels;
    int count;
    int dense_level; /* where a cycle ends: solved by elimination, or node by node if it is the last level */
    dense_factors factors;
    double quick_visits; /* the most that a level gets in a quick cycle */
} graph_hierarchy;

/* Takes over `runner` and `finest`. `finer_links` are those of the grid that it stands for. */
graph_hierarchy hierarchy_build(graph_runner runner, keyed_graph finest, int dimensions, int64_t finer_links);
void hierarchy_release(graph_hierarchy *self);

/*
 * From the finest level's `rhs`, which it overwrites, to an approximate `solution`. A thorough cycle sweeps
 * twice where a quick one sweeps once, and visits the small levels more often. Few media gain by that.
 */
void hierarchy_solve(const graph_hierarchy *self, bool is_thorough);

/*
 * For each floating piece, the sum of the finest level's `rhs` over the sum of its `second`. Each node gets
 * its piece's in `solution`, or 0. Unless NULL, `found` gets the pieces' count and largest mean, which waits.
 */
void hierarchy_find_piece_means(const graph_hierarchy *self, graph_reduction *found);
