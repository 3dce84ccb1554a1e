/* Gives each row of a species table its status, and makes species of those that are to be grafted. */
#pragma once

#include "protocol/kinds/tree/taxonomy.h"

/* First: marks the rows that repeat an earlier one, or name a tip. */
void placement_match_names(phylogeny *tree, const tree_index *tips);

/* Then: places the others by clade, genus or family. */
bool placement_place(const taxonomy *known, failure *why);
