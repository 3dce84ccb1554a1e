/* What a clade's name means: a node's label, else a part of one, else the genus of some tips. */
#include "protocol/base/memory.h"
#include "protocol/kinds/tree/readers.h"

#include <stdlib.h>

enum {
    MAX_LABEL_CUTS = 4000000 /* each makes a part, which costs an entry in the index */
};

static bool look_up(const phylogeny *tree, tree_index *index, tree_naming naming, const char *name,
                    tree_owners *owners)
{
    if (index->tree == NULL) {
        *index = tree_index_of(tree, naming);
    }
    return tree_index_find(index, name, owners);
}

/* Myers's jump pointers: one ancestor for each node, by which any other is reached in O(log n) steps. */
static uint32_t *jumps_of(const phylogeny *tree)
{
    uint32_t *const jumps = must_allocate(tree->node_count * sizeof *jumps);
    uint32_t *const levels = must_allocate(tree->node_count * sizeof *levels);
    for (uint32_t node = 1; node < tree->node_count; node++) {
        const uint32_t parent = tree->nodes[node].parent;
        const uint32_t once = jumps[parent];
        const uint32_t twice = jumps[once];
        levels[node] = levels[parent] + 1;
        jumps[node] = levels[parent] - levels[once] == levels[once] - levels[twice] ? twice : parent;
    }
    free(levels);
    return jumps;
}

/* A node's descendants follow it, so this is the last tip's first ancestor that is not after the first tip.
 */
static uint32_t common_ancestor(clade_finder *finder, tree_owners tips)
{
    if (finder->jumps == NULL) {
        finder->jumps = jumps_of(finder->tree);
    }
    uint32_t node = tips.last;
    while (node > tips.first) {
        node = finder->jumps[node] > tips.first ? finder->jumps[node] : finder->tree->nodes[node].parent;
    }
    return node;
}

static bool validate_cuts(const phylogeny *tree, const char *name, failure *why)
{
    int64_t cuts = 0;
    for (uint32_t i = 0; i < tree->label_bytes; i++) {
        cuts += tree->labels[i] == ':' || tree->labels[i] == ';';
    }
    return cuts <= MAX_LABEL_CUTS || fail(why, FAIL_TOO_LARGE, NULL,
                                          "\"%.100s\" is no whole label, and labels with more than %d of ':' "
                                          "and ';' are not searched by part",
                                          name, MAX_LABEL_CUTS);
}

bool clade_find(clade_finder *finder, const char *name, uint32_t *node, failure *why)
{
    const phylogeny *const tree = finder->tree;
    tree_owners owners;
    const bool is_label = look_up(tree, &finder->labels, TREE_LABELS, name, &owners);
    if (!is_label && finder->parts.tree == NULL && !validate_cuts(tree, name, why)) {
        return false;
    }
    if (is_label || look_up(tree, &finder->parts, TREE_LABEL_PARTS, name, &owners)) {
        *node = owners.first;
        return owners.first == owners.last ||
               fail(why, FAIL_INVALID, NULL, "\"%.100s\" labels more than one node of the tree", name);
    }
    if (look_up(tree, &finder->genera, TREE_GENERA, name, &owners)) {
        *node = common_ancestor(finder, owners);
        return true;
    }
    return fail(why, FAIL_INVALID, NULL, "the tree has no clade, tip or genus \"%.100s\"%s", name,
                tree->species_count == 0 ? "; letter case counts, and the list has no header" : "");
}

void clade_finder_free(clade_finder *finder)
{
    free(finder->labels.names);
    free(finder->parts.names);
    free(finder->genera.names);
    free(finder->jumps);
}
