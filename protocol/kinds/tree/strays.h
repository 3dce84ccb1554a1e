/*
 * A family's clade without its strays. In a published megatree and genus list, one misplaced tip or homonym
 * is enough to make the common ancestor of the legumes that of most flowering plants.
 */
#pragma once

#include "protocol/kinds/tree/index.h"

/* For each node, and the end: how many tips before it are in any of these families. The caller frees it. */
uint32_t *strays_count_classified(const phylogeny *tree, const tree_index *families);

/*
 * The common ancestor of a family's tips, which are given by their nodes and may be reordered. But if most of
 * the classified tips below it are of other families, the clade with 90% of the family in which the family
 * outnumbers the others by most, where there is one.
 */
uint32_t strays_trim(const phylogeny *tree, const uint32_t *jumps, const uint32_t *classified_before,
                     uint32_t ancestor, uint32_t *tips, uint32_t count);
