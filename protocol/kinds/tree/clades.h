/*
 * What a clade's name means in each tree: a node's label, else a part of one, else the common ancestor of a
 * group of tips, such as a genus.
 */
#pragma once

#include "protocol/kinds/tree/index.h"

typedef struct {
    phylogeny *tree;
    bool is_lenient; /* passes over a label that repeats, and widens a clade that has no length */
    tree_index labels;
    tree_index parts;
    uint32_t *jumps;
    uint32_t *lengths_before;    /* for each node, how many before it have a length above 0 */
    uint32_t *nodes;             /* by tree, of the name that is being looked up */
    uint32_t *group;             /* room for the tips of one */
    uint32_t *classified_before; /* set once the groups are families, which lose their strays; then owned */
} clade_finder;

typedef enum {
    CLADE_FOUND,
    CLADE_UNKNOWN,
    CLADE_AMBIGUOUS,
    CLADE_WITHOUT_LENGTH
} clade_outcome;

/* Call clade_finder_free afterwards, either way. */
bool clade_finder_open(clade_finder *finder, phylogeny *tree, bool is_lenient, failure *why);
void clade_finder_free(clade_finder *finder);

/* If every tree has the clade, adds it to `clades`. The owners in `groups` are tips. */
clade_outcome clade_find(clade_finder *finder, tree_text name, const tree_index *groups, uint32_t *clade);
