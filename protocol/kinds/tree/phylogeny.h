/* A tree as its file gives it, and the species to be grafted onto it. */
#pragma once

#include "protocol/base/failure.h"

#include <stdint.h>

enum {
    TREE_MAX_TIPS = 1000000, /* in the file, and as many species again */
    TREE_MAX_NODES = 4000000,
    TREE_MAX_LABEL_BYTES = 128 << 20
};

/* Nodes are numbered in the order in which the text opens them, so a node's descendants follow it. */
typedef struct {
    double length; /* of the branch above it; 0 for the root */
    uint32_t parent;
    uint32_t end;   /* past its last descendant */
    uint32_t label; /* an offset in `labels`; 0 for none */
} tree_node;

typedef struct {
    uint32_t label;
    uint32_t line;
    uint32_t first; /* the branches onto which it may be grafted, by the nodes below them */
    uint32_t end;
} tree_species;

typedef struct {
    tree_node *nodes;
    uint32_t node_count;
    uint32_t tip_count;
    tree_species *species;
    uint32_t species_count;
    char *labels; /* each ended by '\0' */
    uint32_t label_bytes;

    uint32_t negative_count; /* of lengths that were just below 0 in the file, and are 0 here */
    double most_negative;
} phylogeny;

void phylogeny_free(phylogeny *tree);

static inline bool phylogeny_is_tip(const phylogeny *tree, uint32_t node)
{
    return tree->nodes[node].end == node + 1;
}
