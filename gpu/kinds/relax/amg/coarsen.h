/* Makes the next level of a graph, by pairing its nodes and then pairing the pairs. */
#pragma once

#include "gpu/kinds/relax/amg/graph_runner.h"

/* A graph, with what coarsening needs to know of it. */
typedef struct {
    graph network;
    int64_t link_count;
    uint32_t *keys; /* as in node_traits */
} keyed_graph;

/*
 * Each pairing about halves the nodes. The caller owns the result and `groups`, and still owns `fine`. A node
 * with no links is in no group, so the result may have no nodes.
 */
keyed_graph graph_coarsen(const graph_runner *runner, keyed_graph fine, int pairings, double max_loss,
                          grouping *groups);
