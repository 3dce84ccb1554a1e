/* Points on a replica's branches, and where their paths to the root meet. */
#pragma once

#include "gpu/kinds/tree/ops/graft.h"

enum {
    TREE_BLOCK_BITS = 4,
    TREE_BLOCK = 1 << TREE_BLOCK_BITS /* original branches that have one entry in the sparse table */
};

/* A node, a tip or a joint. */
typedef struct __attribute__((aligned(16))) {
    uint32_t branch;
    uint32_t tag; /* after a climb, the graft by which it reached this branch */
    uint64_t depth;
} tree_point;

/*
 * The least `top` of the original branches in a range, in constant time. Small trees have a sparse table over
 * their branches. Large ones have it over blocks of them, which takes two more loads but only linear memory.
 */
typedef struct {
    const uint64_t *sparse; /* [k][column]: over the 2^k columns from it */
    uint32_t columns;
    const uint64_t *to_block_end;     /* by branch: over it and the rest of its block; NULL without blocks */
    const uint64_t *from_block_start; /* likewise */
} tree_min_tops;

PORTABLE uint64_t tree_shallower(uint64_t one, uint64_t other)
{
    return one < other ? one : other;
}

PORTABLE uint64_t tree_min_of_columns(const tree_min_tops *tops, uint32_t first, uint32_t end)
{
    const uint32_t level = (uint32_t)highest_bit(end - first);
    const uint32_t row = level * tops->columns;
    return tree_shallower(tops->sparse[row + first], tops->sparse[row + end - (1U << level)]);
}

PORTABLE uint64_t tree_min_top(const tree_plan *plan, const tree_min_tops *tops, uint32_t first,
                               uint32_t last)
{
    if (tops->to_block_end == NULL) {
        return tree_min_of_columns(tops, first, last + 1);
    }
    const uint32_t next_block = (first >> TREE_BLOCK_BITS) + 1;
    const uint32_t last_block = last >> TREE_BLOCK_BITS;
    if (last_block < next_block) {
        uint64_t top = plan->original[last].top;
        for (; first < last; first++) {
            top = tree_shallower(top, plan->original[first].top);
        }
        return top;
    }
    const uint64_t at_ends = tree_shallower(tops->to_block_end[first], tops->from_block_start[last]);
    return last_block > next_block
               ? tree_shallower(at_ends, tree_min_of_columns(tops, next_block, last_block))
               : at_ends;
}

/* For a point on a graft. */
PORTABLE tree_point tree_joint_above(const tree_plan *plan, const tree_graft *grafts, tree_point point)
{
    const uint32_t species = point.branch - plan->nodes;
    const tree_point joint = {grafts[species].host, species, grafts[species].depth};
    return joint;
}

/* Where a point's path to the root reaches an original branch. */
PORTABLE tree_point tree_anchor(const tree_plan *plan, const tree_graft *grafts, tree_point point)
{
    while (point.branch >= plan->nodes) {
        point = tree_joint_above(plan, grafts, point);
    }
    return point;
}

/* The points climb from host to host, the deeper graft first, until they meet or reach the original. */
PORTABLE void tree_climb(const tree_plan *plan, const tree_graft *grafts, tree_point *one, tree_point *other)
{
    while (one->branch != other->branch && (one->branch >= plan->nodes || other->branch >= plan->nodes)) {
        const uint64_t one_top = one->branch >= plan->nodes ? grafts[one->branch - plan->nodes].depth : 0;
        const uint64_t other_top =
            other->branch >= plan->nodes ? grafts[other->branch - plan->nodes].depth : 0;
        if (one_top > other_top) {
            *one = tree_joint_above(plan, grafts, *one);
        } else {
            *other = tree_joint_above(plan, grafts, *other);
        }
    }
}

/* Nodes are in preorder, so the depth of their common ancestor is a range minimum over the branches between.
 */
PORTABLE uint64_t tree_meeting_depth(const tree_plan *plan, const tree_min_tops *tops,
                                     const tree_graft *grafts, tree_point one, tree_point other)
{
    tree_climb(plan, grafts, &one, &other);
    const uint64_t depth = tree_shallower(one.depth, other.depth);
    if (one.branch == other.branch) {
        return depth;
    }
    const uint32_t earlier = one.branch < other.branch ? one.branch : other.branch;
    const uint32_t later = one.branch < other.branch ? other.branch : one.branch;
    return tree_shallower(depth, tree_min_top(plan, tops, earlier + 1, later));
}

/* The point itself, which takes longer to find than its depth. */
PORTABLE tree_point tree_meeting(const tree_plan *plan, const tree_graft *grafts, tree_point one,
                                 tree_point other)
{
    tree_climb(plan, grafts, &one, &other);
    if (one.branch == other.branch) {
        return one.depth < other.depth ? one : other;
    }
    tree_point earlier = one.branch < other.branch ? one : other;
    uint32_t node = one.branch < other.branch ? other.branch : one.branch;
    while (node > earlier.branch) {
        node = plan->jumps[node] > earlier.branch ? plan->jumps[node] : plan->original[node].parent;
    }
    if (node < earlier.branch) {
        earlier.branch = node;
        earlier.depth = plan->original[node + 1].top;
    }
    return earlier;
}
