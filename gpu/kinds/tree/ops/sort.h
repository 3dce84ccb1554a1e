/* A merge sort of points, by one thread or by a block of them, with the same result. */
#pragma once

#include "gpu/kinds/tree/ops/ancestors.h"

/* The threads that work on one replica. All must make the same calls. */
typedef struct {
    uint32_t lane;
    uint32_t lanes; /* 1, or all of a block's */
    void (*barrier)(void);
} tree_team;

PORTABLE void tree_team_wait(tree_team team)
{
    if (team.lanes > 1) {
        team.barrier();
    }
}

/*
 * By branch, and then by depth. With `grafts`, the points are the anchors of the species in their tags, and
 * those with one anchor go by where their paths part: the one that leaves the branch higher up is first.
 */
PORTABLE bool tree_precedes(const tree_plan *plan, const tree_graft *grafts, tree_point one, tree_point other)
{
    if (one.branch != other.branch) {
        return one.branch < other.branch;
    }
    if (one.depth != other.depth || grafts == NULL) {
        return one.depth < other.depth;
    }
    tree_point one_tip = {plan->nodes + one.tag, 0, UINT64_MAX};
    tree_point other_tip = {plan->nodes + other.tag, 0, UINT64_MAX};
    tree_climb(plan, grafts, &one_tip, &other_tip);
    return one_tip.depth != other_tip.depth ? one_tip.depth < other_tip.depth : one_tip.tag < other_tip.tag;
}

/* Fills `to` from `out` up to `end`, with that part of the merge of two adjacent runs of `from`. */
PORTABLE void tree_merge(const tree_plan *plan, const tree_graft *grafts, const tree_point *from,
                         tree_point *to, uint32_t start, uint32_t middle, uint32_t stop, uint32_t out,
                         uint32_t end)
{
    /* The merge path: how far the left run has come when `out` is reached. */
    uint32_t left = (uint32_t)greater(start, (int64_t)out + middle - stop);
    for (uint32_t high = (uint32_t)lesser(out, middle); left < high;) {
        const uint32_t tried = (left + high) / 2;
        if (tree_precedes(plan, grafts, from[middle + out - tried - 1], from[tried])) {
            high = tried;
        } else {
            left = tried + 1;
        }
    }
    for (uint32_t right = middle + out - left; out < end; out++) {
        const bool takes_right =
            left == middle || (right < stop && tree_precedes(plan, grafts, from[right], from[left]));
        to[out] = from[takes_right ? right++ : left++];
    }
}

/* Returns `points` or `spare`, whichever ends up with them. The team waits before and after. */
PORTABLE tree_point *tree_sort(tree_team team, const tree_plan *plan, const tree_graft *grafts,
                               tree_point *points, tree_point *spare, uint32_t count)
{
    const uint32_t share = (count + team.lanes - 1) / team.lanes;
    const int64_t end_of_share = lesser((team.lane + 1) * share, count);
    tree_team_wait(team);
    for (uint32_t width = 1; width < count; width *= 2) {
        for (uint32_t out = team.lane * share; out < end_of_share;) {
            const uint32_t start = out & ~(2 * width - 1);
            const uint32_t stop = (uint32_t)lesser(start + 2 * width, count);
            const uint32_t end = (uint32_t)lesser(stop, end_of_share);
            tree_merge(plan, grafts, points, spare, start, (uint32_t)lesser(start + width, count), stop, out,
                       end);
            out = end;
        }
        tree_point *const merged = spare;
        spare = points;
        points = merged;
        tree_team_wait(team);
    }
    return points;
}

/* How many of these points are on branches before `branch`. */
PORTABLE uint32_t tree_count_before(const tree_point *sorted, uint32_t count, uint32_t branch)
{
    uint32_t before = 0;
    while (before < count) {
        const uint32_t middle = (before + count) / 2;
        if (sorted[middle].branch < branch) {
            before = middle + 1;
        } else {
            count = middle;
        }
    }
    return before;
}
