/* A replica as a tree of real nodes, on the host, for writing out. */
#pragma once

#include "gpu/kinds/tree/forest.h"

/* Node 0 is the root. It is nobody's child or sibling, so there 0 is no node. */
typedef struct {
    uint64_t depth;
    uint32_t parent;
    uint32_t child;
    uint32_t sibling;
    uint32_t label;
    uint32_t original; /* the node of the input that it is, or TREE_NONE */
    uint32_t spare;    /* for the functions below */
} tree_link;

/* The most that a replica has. */
int64_t tree_link_count(const tree_size *size);

/* All of a replica. `joints` is room for one of each species. */
void tree_link_whole(const tree_forest *forest, uint64_t replica, const tree_graft *grafts,
                     tree_point *joints, tree_link *nodes);

/* Only its kept tips, from the arrays of its tour. */
void tree_link_pruned(const tree_forest *forest, uint64_t replica, const uint32_t *tip_at,
                      const tree_point *meetings, tree_link *nodes);
