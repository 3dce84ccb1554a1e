/* Rows of a species table that name a tip in another form than the tree does. */
#pragma once

#include "protocol/kinds/tree/index.h"

/*
 * Many tables have only the epithet under `species`, beside `genus`. If that makes any row a tip, this puts
 * the genus before every such name.
 */
bool binomials_join_epithets(phylogeny *tree, const tree_index *tips, failure *why);

/* Counts the grafted rows whose first two words are a tip, as when an author follows them. */
void binomials_count_near_tips(phylogeny *tree, const tree_index *tips);
