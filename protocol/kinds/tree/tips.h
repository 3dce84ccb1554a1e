/* Names and numbers the tips of a file's trees, which must all have the same ones. */
#pragma once

#include "protocol/kinds/tree/index.h"

typedef struct {
    phylogeny *tree;
    /* From NEXUS's TAXLABELS, and the current block's TRANSLATE, if they are sorted. A key's owner is the
     * label that it stands for. */
    tree_index taxon_numbers;
    tree_index translation;
    tree_index first_tips; /* once the first tree has ended */
} tip_register;

tip_register tip_register_of(phylogeny *tree);
void tip_register_free(tip_register *self);

/* For a tip of the tree that is being read, whose text has this label. */
bool tip_register_name(tip_register *self, const char *label, tree_node *tip, failure *why);

/* Counts the tree from `root` on, and checks that it has each tip once. */
bool tip_register_end_tree(tip_register *self, uint32_t root, failure *why);
