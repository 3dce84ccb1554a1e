#include "gpu/kinds/tree/output/links.h"

#include <stdlib.h>

int64_t tree_link_count(const tree_size *size)
{
    return size->prunes ? 2 * size->tips : size->most_nodes + 2 * size->species;
}

static tree_link original_node(const tree_forest *forest, uint32_t node)
{
    return (tree_link){
        .depth = forest->depths[node], .label = forest->read->nodes[node].label, .original = node};
}

static tree_link grafted_tip(const tree_forest *forest, int64_t which, uint32_t species)
{
    return (tree_link){.depth = forest->heights[which],
                       .label = forest->read->species[species].label,
                       .original = TREE_NONE};
}

/* Children are added from the last to the first. */
static void adopt(tree_link *nodes, uint32_t parent, uint32_t child)
{
    nodes[child].parent = parent;
    nodes[child].sibling = nodes[parent].child;
    nodes[parent].child = child;
}

static int deeper_first(const void *one, const void *other)
{
    const tree_point *const first = one;
    const tree_point *const second = other;
    if (first->depth != second->depth) {
        return first->depth > second->depth ? -1 : 1;
    }
    return (int)first->tag - (int)second->tag;
}

/*
 * The nodes are the originals, the species, and then the joints. Those are made from the deepest up, so that
 * whatever lies below one is whole. `spare` is the node at the top of what was this one's branch.
 */
void tree_link_whole(const tree_forest *forest, uint64_t replica, const tree_graft *grafts,
                     tree_point *joints, tree_link *nodes)
{
    const phylogeny *const tree = forest->read;
    const int64_t which = tree_origin(&forest->plan, replica);
    const uint32_t root = tree->roots[which];
    const uint32_t originals = tree->roots[which + 1] - root;
    const uint32_t branches = originals + tree->species_count;
    for (uint32_t node = 0; node < branches; node++) {
        nodes[node] = node < originals ? original_node(forest, root + node)
                                       : grafted_tip(forest, which, node - originals);
        nodes[node].spare = node;
    }
    for (uint32_t species = 0; species < tree->species_count; species++) {
        const uint32_t host = grafts[species].host;
        joints[species] =
            (tree_point){host < forest->plan.nodes ? host - root : originals + host - forest->plan.nodes,
                         species, grafts[species].depth};
    }
    qsort(joints, tree->species_count, sizeof *joints, deeper_first);
    for (uint32_t k = 0; k < tree->species_count; k++) {
        nodes[branches + k] = (tree_link){.depth = joints[k].depth, .original = TREE_NONE};
        adopt(nodes, branches + k, nodes[originals + joints[k].tag].spare);
        adopt(nodes, branches + k, nodes[joints[k].branch].spare);
        nodes[joints[k].branch].spare = branches + k;
    }
    for (uint32_t node = originals - 1; node > 0; node--) {
        adopt(nodes, tree->nodes[root + node].parent - root, nodes[node].spare);
    }
}

static tree_link kept_tip(const tree_forest *forest, int64_t which, uint32_t kept)
{
    const phylogeny *const tree = forest->read;
    const uint32_t tip = tree->kept[kept];
    return tip < tree->tip_count ? original_node(forest, phylogeny_tip_node(tree, (uint32_t)which, tip))
                                 : grafted_tip(forest, which, tip - tree->tip_count);
}

/* `spare` is its branch. */
static tree_link inner_node(const tree_forest *forest, tree_point point)
{
    const bool is_original = point.branch < forest->plan.nodes &&
                             point.depth == forest->depths[point.branch] &&
                             !phylogeny_is_tip(forest->read, point.branch);
    tree_link node = is_original ? original_node(forest, point.branch)
                                 : (tree_link){.depth = point.depth, .original = TREE_NONE};
    node.spare = point.branch;
    return node;
}

/* Of two points on one path. Where a branch has no length, the lower node has the greater number. */
static bool is_below(const tree_link *node, tree_point point)
{
    return node->depth != point.depth ? node->depth > point.depth : node->spare > point.branch;
}

/*
 * From the last tip to the first. The inner nodes above the latest tip are still open, and make a stack
 * through their parents, with the root at the bottom. Each tip closes those below where it meets the next.
 */
void tree_link_pruned(const tree_forest *forest, uint64_t replica, const uint32_t *tip_at,
                      const tree_point *meetings, tree_link *nodes)
{
    const int64_t which = tree_origin(&forest->plan, replica);
    nodes[0] = inner_node(forest, meetings[0]);
    uint32_t count = 1;
    uint32_t open = 0;
    for (int64_t rank = forest->size->tips - 1; rank >= 0; rank--) {
        const tree_point meeting = meetings[rank];
        uint32_t closed = count++;
        nodes[closed] = kept_tip(forest, which, tip_at[rank]);
        while (is_below(&nodes[open], meeting)) {
            const uint32_t above = nodes[open].parent;
            adopt(nodes, open, closed);
            closed = open;
            open = above;
        }
        if (nodes[open].depth != meeting.depth || nodes[open].spare != meeting.branch) {
            nodes[count] = inner_node(forest, meeting);
            nodes[count].parent = open;
            open = count++;
        }
        adopt(nodes, open, closed);
    }
}
