/* What the readers of a phylogeny's two files share. */
#pragma once

#include "protocol/tree/phylogeny.h"

/* Labels in an order in which equal ones are adjacent. A space and an underscore are the same. */
typedef struct {
    struct tree_name {
        uint64_t hash;
        uint32_t label;
        uint32_t owner; /* a node, or a species by its number after the nodes */
    } * names;
    size_t count;
    const char *labels;
} tree_index;

bool newick_read(source *in, phylogeny *tree, failure *why);
bool species_read(source *in, phylogeny *tree, failure *why);

/* Gives its offset in `labels`. */
bool tree_add_label(phylogeny *tree, const char *label, uint32_t *offset, failure *why);

/* Of the nodes' labels. Adding a label may move `labels`. The caller frees `names`. */
tree_index tree_index_nodes(const phylogeny *tree);

/* The same for the tips and the species. */
tree_index tree_index_tips(const phylogeny *tree);

/* How many have this label, counting no further than 2, and the first of them. */
int tree_index_find(const tree_index *index, const char *label, uint32_t *owner);

/* The first of two adjacent names that are the same, or NULL. */
const struct tree_name *tree_index_repeat(const tree_index *index);
