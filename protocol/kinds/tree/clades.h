/* What a clade's name means: a node's label, else a part of one, else the genus of some tips. */
#pragma once

#include "protocol/kinds/tree/index.h"

/* Finds the node that a list means by a clade. Start with {tree}; each table is made when first needed. */
typedef struct {
    const phylogeny *tree;
    tree_index labels;
    tree_index parts;
    tree_index genera;
    uint32_t *jumps;
} clade_finder;

bool clade_find(clade_finder *finder, const char *name, uint32_t *node, failure *why);
void clade_finder_free(clade_finder *finder);
