#include "protocol/kinds/tree/strays.h"

#include "protocol/base/memory.h"

#include <stdlib.h>

enum {
    MIN_PERCENT_KEPT = 90
};

uint32_t *strays_count_classified(const phylogeny *tree, const tree_index *families)
{
    uint32_t *const before = must_allocate((tree->node_count + 1) * sizeof *before);
    for (uint32_t which = 0; which < tree->tree_count; which++) {
        for (uint32_t i = 0; i < families->count; i++) {
            before[phylogeny_tip_node(tree, which, families->names[i].owner) + 1] = 1;
        }
    }
    for (uint32_t node = 0; node < tree->node_count; node++) {
        before[node + 1] += before[node];
    }
    return before;
}

static int compare_nodes(const void *one, const void *other)
{
    return (int)*(const uint32_t *)one - (int)*(const uint32_t *)other;
}

/* Of a family that has `own` tips below the node, over the other families. */
static int64_t lead_below(const phylogeny *tree, const uint32_t *classified_before, uint32_t node,
                          int64_t own)
{
    return 2 * own - (classified_before[tree->nodes[node].end] - classified_before[node]);
}

/* A clade with most of the tips has the middle one, so climb from that, taking in its neighbours. */
uint32_t strays_trim(const phylogeny *tree, const uint32_t *jumps, const uint32_t *classified_before,
                     uint32_t ancestor, uint32_t *tips, uint32_t count)
{
    if (lead_below(tree, classified_before, ancestor, count) >= 0) {
        return ancestor;
    }
    qsort(tips, count, sizeof *tips, compare_nodes);
    uint32_t best = ancestor;
    int64_t best_lead = 1;
    uint32_t node = tips[count / 2];
    for (tree_range within = {count / 2, count / 2 + 1}; node != ancestor;) {
        const uint32_t with_earlier =
            within.first > 0 ? phylogeny_common_ancestor(tree, jumps, tips[within.first - 1], node)
                             : ancestor;
        const uint32_t with_later =
            within.end < count ? phylogeny_common_ancestor(tree, jumps, node, tips[within.end]) : ancestor;
        node = with_earlier > with_later ? with_earlier : with_later;
        while (within.first > 0 && tips[within.first - 1] > node) {
            within.first--;
        }
        while (within.end < count && tips[within.end] < tree->nodes[node].end) {
            within.end++;
        }
        const uint32_t own = within.end - within.first;
        const int64_t lead = lead_below(tree, classified_before, node, own);
        if (100 * own >= MIN_PERCENT_KEPT * count && lead >= best_lead) {
            best = node;
            best_lead = lead;
        }
    }
    return best;
}
