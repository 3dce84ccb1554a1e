#include "protocol/kinds/tree/clades.h"

#include "protocol/base/memory.h"
#include "protocol/kinds/tree/strays.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_INDEXED_NAMES = 1 << 24 /* labels, and as many parts of them */
};

/* In place of a node, where a label is not one node's alone. */
static const uint32_t SEVERAL_NODES = TREE_NONE - 1;

static void add_parts(tree_index *index, uint32_t label, uint32_t node)
{
    const char *const labels = index->tree->labels;
    const char *next = labels + label;
    for (next += strspn(next, ":; "); *next != '\0'; next += strspn(next, ":; ")) {
        tree_text part = {(uint32_t)(next - labels), (uint32_t)strcspn(next, ":;")};
        next += part.length;
        while (labels[part.offset + part.length - 1] == ' ') {
            part.length--;
        }
        tree_index_add(index, part, node);
    }
}

/* The first tree's tips stand for those of the others. */
static bool index_labels(clade_finder *finder, failure *why)
{
    const phylogeny *const tree = finder->tree;
    for (uint32_t node = 0; node < tree->node_count; node++) {
        const uint32_t label = tree->nodes[node].label;
        if (label == 0 || (node >= tree->roots[1] && phylogeny_is_tip(tree, node))) {
            continue;
        }
        tree_index_add(&finder->labels, tree_whole_label(tree, label), node);
        if (strpbrk(tree->labels + label, ":;") != NULL) {
            add_parts(&finder->parts, label, node);
        }
        if (finder->labels.count + finder->parts.count > MAX_INDEXED_NAMES - TREE_MAX_LABEL_LENGTH) {
            return fail(
                why, FAIL_TOO_LARGE, NULL,
                "the trees have too many labels to search for clades: over 16 million, with their parts");
        }
    }
    tree_index_sort(&finder->labels);
    tree_index_sort(&finder->parts);
    return true;
}

bool clade_finder_open(clade_finder *finder, phylogeny *tree, bool is_lenient, failure *why)
{
    *finder = (clade_finder){
        .tree = tree,
        .is_lenient = is_lenient,
        .labels = {.tree = tree},
        .parts = {.tree = tree},
        .jumps = must_allocate(tree->node_count * sizeof *finder->jumps),
        .lengths_before = must_allocate((tree->node_count + 1) * sizeof *finder->lengths_before),
        .nodes = must_allocate(tree->tree_count * sizeof *finder->nodes),
        .group = must_allocate(tree->tip_count * sizeof *finder->group),
    };
    phylogeny_fill_jumps(tree, tree->node_count, finder->jumps);
    for (uint32_t node = 0; node < tree->node_count; node++) {
        finder->lengths_before[node + 1] = finder->lengths_before[node] + (tree->nodes[node].length > 0);
    }
    return index_labels(finder, why);
}

void clade_finder_free(clade_finder *finder)
{
    tree_index_free(&finder->labels);
    tree_index_free(&finder->parts);
    free(finder->jumps);
    free(finder->lengths_before);
    free(finder->nodes);
    free(finder->group);
    free(finder->classified_before);
}

static uint32_t either_node(uint32_t known, uint32_t another)
{
    return known == TREE_NONE || known == another ? another : SEVERAL_NODES;
}

/* For the trees that have no node yet. */
static void match_labels(clade_finder *finder, const tree_index *index, tree_range matches)
{
    const phylogeny *const tree = finder->tree;
    uint32_t tip = TREE_NONE;
    for (uint32_t which = 0; which < tree->tree_count; which++) {
        uint32_t node = TREE_NONE;
        for (; matches.first < matches.end; matches.first++) {
            const uint32_t owner = index->names[matches.first].owner;
            if (owner >= tree->roots[which + 1]) {
                break;
            }
            if (phylogeny_is_tip(tree, owner)) {
                tip = either_node(tip, tree->nodes[owner].tip);
            } else {
                node = either_node(node, owner);
            }
        }
        if (tip != TREE_NONE) {
            node = tip == SEVERAL_NODES ? tip : either_node(node, phylogeny_tip_node(tree, which, tip));
        }
        if (finder->nodes[which] == TREE_NONE && !(node == SEVERAL_NODES && finder->is_lenient)) {
            finder->nodes[which] = node;
        }
    }
}

static uint32_t ancestor_of_group(const clade_finder *finder, uint32_t which, const tree_index *groups,
                                  tree_range matches)
{
    const uint32_t count = matches.end - matches.first;
    if (count == 0) {
        return TREE_NONE;
    }
    uint32_t first = TREE_NONE;
    uint32_t last = 0;
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t node = phylogeny_tip_node(finder->tree, which, groups->names[matches.first + i].owner);
        finder->group[i] = node;
        first = node < first ? node : first;
        last = node > last ? node : last;
    }
    const uint32_t ancestor = phylogeny_common_ancestor(finder->tree, finder->jumps, first, last);
    return finder->classified_before != NULL
               ? strays_trim(finder->tree, finder->jumps, finder->classified_before, ancestor, finder->group,
                             count)
               : ancestor;
}

static bool has_length(const clade_finder *finder, tree_range branches)
{
    return finder->lengths_before[branches.end] > finder->lengths_before[branches.first];
}

static tree_range with_stem(const phylogeny *tree, uint32_t node)
{
    return (tree_range){node + (tree->nodes[node].parent == node), tree->nodes[node].end};
}

/* The nearest branches that have a length: the clade's stem, else those below an ancestor, else its stem. */
static tree_range widen(const clade_finder *finder, uint32_t node)
{
    const phylogeny *const tree = finder->tree;
    while (!has_length(finder, with_stem(tree, node)) && tree->nodes[node].parent != node) {
        const uint32_t jump = finder->jumps[node];
        node = has_length(finder, with_stem(tree, jump)) ? tree->nodes[node].parent : jump;
    }
    const tree_range below = {node + 1, tree->nodes[node].end};
    return has_length(finder, below) ? below : with_stem(tree, node);
}

clade_outcome clade_find(clade_finder *finder, tree_text name, const tree_index *groups, uint32_t *clade)
{
    phylogeny *const tree = finder->tree;
    const char *const text = tree->labels + name.offset;
    const tree_range labelled = tree_index_find(&finder->labels, text, name.length);
    const tree_range parts = tree_index_find(&finder->parts, text, name.length);
    const tree_range group = tree_index_find(groups, text, name.length);
    if (labelled.first == labelled.end && parts.first == parts.end && group.first == group.end) {
        return CLADE_UNKNOWN;
    }
    memset(finder->nodes, 0xFF, tree->tree_count * sizeof *finder->nodes);
    match_labels(finder, &finder->labels, labelled);
    match_labels(finder, &finder->parts, parts);

    tree->clades = must_grow(tree->clades, tree->clade_count, tree->tree_count * sizeof *tree->clades);
    tree_range *const branches = tree->clades + (size_t)tree->clade_count * tree->tree_count;
    for (uint32_t which = 0; which < tree->tree_count; which++) {
        const uint32_t node = finder->nodes[which] != TREE_NONE
                                  ? finder->nodes[which]
                                  : ancestor_of_group(finder, which, groups, group);
        if (node == TREE_NONE || node == SEVERAL_NODES) {
            return node == TREE_NONE ? CLADE_UNKNOWN : CLADE_AMBIGUOUS;
        }
        branches[which] = (tree_range){phylogeny_is_tip(tree, node) ? node : node + 1, tree->nodes[node].end};
        if (finder->is_lenient && !has_length(finder, branches[which])) {
            branches[which] = widen(finder, node);
        }
        if (!has_length(finder, branches[which])) {
            return CLADE_WITHOUT_LENGTH;
        }
    }
    *clade = tree->clade_count++;
    return CLADE_FOUND;
}
