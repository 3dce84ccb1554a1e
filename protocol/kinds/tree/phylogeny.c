#include "protocol/kinds/tree/phylogeny.h"

#include "protocol/base/memory.h"

#include <stdlib.h>

const char *const TREE_STATUS_NAMES[TREE_STATUSES] = {
    [TREE_DUPLICATE] = "duplicate", [TREE_PRESENT] = "present",  [TREE_BY_CLADE] = "clade",
    [TREE_BY_GENUS] = "genus",      [TREE_BY_FAMILY] = "family", [TREE_UNPLACED] = "unplaced",
};

void phylogeny_free(phylogeny *tree)
{
    free(tree->nodes);
    free(tree->roots);
    free(tree->tip_nodes);
    free(tree->labels);
    free(tree->rows);
    free(tree->species);
    free(tree->clades);
    free(tree->new_genera);
    free(tree->tip_genera);
    free(tree->kept);
    free(tree->listed);
    free(tree->communities.names);
    free(tree->communities.starts);
    free(tree->communities.members);
    *tree = (phylogeny){0};
}

int64_t phylogeny_bytes(const phylogeny *tree)
{
    const tree_communities *const sites = &tree->communities;
    const size_t trees = tree->tree_count;
    const size_t occurrences = sites->count > 0 ? sites->starts[sites->count] : 0;
    const size_t numbers =
        trees + (trees + 1) * tree->tip_count + 2 * ((size_t)tree->kept_count + sites->count) + occurrences;
    return (int64_t)(tree->node_count * sizeof *tree->nodes + tree->label_bytes +
                     tree->row_count * sizeof *tree->rows + tree->species_count * sizeof *tree->species +
                     trees * tree->clade_count * sizeof *tree->clades +
                     tree->new_genus_count * sizeof *tree->new_genera + numbers * sizeof(uint32_t));
}

void phylogeny_fill_jumps(const phylogeny *tree, uint32_t count, uint32_t *jumps)
{
    for (uint32_t root = 0; root < count; root = tree->nodes[root].end) {
        uint32_t *const levels = must_allocate((tree->nodes[root].end - root) * sizeof *levels);
        jumps[root] = root;
        for (uint32_t node = root + 1; node < tree->nodes[root].end; node++) {
            const uint32_t parent = tree->nodes[node].parent;
            const uint32_t once = jumps[parent];
            const uint32_t twice = jumps[once];
            const bool are_equal =
                levels[parent - root] - levels[once - root] == levels[once - root] - levels[twice - root];
            levels[node - root] = levels[parent - root] + 1;
            jumps[node] = are_equal ? twice : parent;
        }
        free(levels);
    }
}

/* Nodes are in pre-order, so climb from the later to a node that is not after the earlier. */
uint32_t phylogeny_common_ancestor(const phylogeny *tree, const uint32_t *jumps, uint32_t earlier,
                                   uint32_t later)
{
    while (later > earlier) {
        later = jumps[later] > earlier ? jumps[later] : tree->nodes[later].parent;
    }
    return later;
}
