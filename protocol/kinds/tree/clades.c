#include "protocol/kinds/tree/clades.h"

#include "protocol/base/memory.h"

#include <stdlib.h>

enum {
    MAX_LABEL_SEPARATORS = 4000000 /* each makes a part, which costs an entry in the index */
};

static bool look_up(const phylogeny *tree, tree_index *index, tree_index_keys keys, const char *name,
                    tree_matches *matches)
{
    if (index->tree == NULL) {
        *index = tree_index_of(tree, keys);
    }
    return tree_index_find(index, name, matches);
}

/* Myers's jump pointers: one ancestor for each node, by which any other is reached in O(log n) steps. */
static uint32_t *jumps_of(const phylogeny *tree)
{
    uint32_t *const jumps = must_allocate(tree->node_count * sizeof *jumps);
    uint32_t *const depths = must_allocate(tree->node_count * sizeof *depths);
    for (uint32_t node = 1; node < tree->node_count; node++) {
        const uint32_t parent = tree->nodes[node].parent;
        const uint32_t once = jumps[parent];
        const uint32_t twice = jumps[once];
        depths[node] = depths[parent] + 1;
        jumps[node] = depths[parent] - depths[once] == depths[once] - depths[twice] ? twice : parent;
    }
    free(depths);
    return jumps;
}

/* Nodes are in pre-order, so climb from the last tip to a node that is not after the first. */
static uint32_t common_ancestor(clade_finder *finder, tree_matches tips)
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

static bool check_part_count(const phylogeny *tree, const char *name, failure *why)
{
    int64_t separators = 0;
    for (uint32_t i = 0; i < tree->label_bytes; i++) {
        separators += tree->labels[i] == ':' || tree->labels[i] == ';';
    }
    return separators <= MAX_LABEL_SEPARATORS ||
           fail(why, FAIL_TOO_LARGE, NULL,
                "\"%.100s\" is no whole label, and labels with more than %d of ':' "
                "and ';' are not searched by part",
                name, MAX_LABEL_SEPARATORS);
}

bool clade_find(clade_finder *finder, const char *name, uint32_t *node, failure *why)
{
    const phylogeny *const tree = finder->tree;
    tree_matches matches;
    const bool is_label = look_up(tree, &finder->labels, TREE_LABELS, name, &matches);
    if (!is_label && finder->parts.tree == NULL && !check_part_count(tree, name, why)) {
        return false;
    }
    if (is_label || look_up(tree, &finder->parts, TREE_LABEL_PARTS, name, &matches)) {
        *node = matches.first;
        return matches.first == matches.last ||
               fail(why, FAIL_INVALID, NULL, "\"%.100s\" labels more than one node of the tree", name);
    }
    if (look_up(tree, &finder->genera, TREE_GENERA, name, &matches)) {
        *node = common_ancestor(finder, matches);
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
