/*
 * A replica's tour: its kept tips in the order of a depth-first walk, which takes the grafts on a branch from
 * the top down, and then what lies below the branch.
 *
 * The order is all that pruning needs. The tree of any set of tips has its nodes where neighbours in that
 * order meet, and its root where the first meets the last. The original tips are in order already, so a tour
 * costs one sort of the grafts, however large the original tree is.
 */
#pragma once

#include "gpu/kinds/tree/ops/measure.h"
#include "gpu/kinds/tree/ops/sort.h"

typedef struct {
    const tree_point *originals; /* [tree][kept original tip], in preorder; the tag is the tip */

    /* For each replica that is being finished. */
    tree_point *anchors;  /* twice the species */
    uint32_t *rank_of;    /* by tip */
    uint32_t *tip_at;     /* by rank */
    tree_point *meetings; /* when pruning, by rank: with the tip before, and for the first, the root */
} tree_tours;

/* The tours of one replica. */
PORTABLE tree_tours tree_tour_of(const tree_plan *plan, const tree_metric *metric, const tree_tours *tours,
                                 int64_t index)
{
    const tree_tours one = {tours->originals, tours->anchors + index * 2 * plan->species,
                            tours->rank_of + index * metric->tips, tours->tip_at + index * metric->tips,
                            tours->meetings + (metric->prunes ? index * metric->tips : 0)};
    return one;
}

/* Merges the sorted grafts with the original tips, each finding its own rank. */
PORTABLE void tree_rank_tips(tree_team team, const tree_plan *plan, const tree_metric *metric,
                             const tree_batch *replica, const tree_tours *tour)
{
    for (uint32_t species = team.lane; species < plan->species; species += team.lanes) {
        const tree_point tip = {plan->nodes + species, 0, 0};
        tree_point anchor = tree_anchor(plan, replica->grafts, tip);
        anchor.tag = species;
        tour->anchors[species] = anchor;
    }
    const tree_point *const anchors =
        tree_sort(team, plan, replica->grafts, tour->anchors, tour->anchors + plan->species, plan->species);
    const uint32_t original_tips = (uint32_t)metric->tips - plan->species;
    const tree_point *const originals = tour->originals + tree_origin(plan, replica->first) * original_tips;
    for (uint32_t i = team.lane; i < original_tips; i += team.lanes) {
        const uint32_t rank = i + tree_count_before(anchors, plan->species, originals[i].branch + 1);
        tour->rank_of[originals[i].tag] = rank;
        tour->tip_at[rank] = originals[i].tag;
    }
    for (uint32_t i = team.lane; i < plan->species; i += team.lanes) {
        const uint32_t rank = i + tree_count_before(originals, original_tips, anchors[i].branch);
        tour->rank_of[original_tips + anchors[i].tag] = rank;
        tour->tip_at[rank] = original_tips + anchors[i].tag;
    }
}

/* When pruning, it adds the pruned tree's length to `length`. */
PORTABLE void tree_make_tour(tree_team team, const tree_plan *plan, const tree_metric *metric,
                             const tree_batch *batch, const tree_tours *tours, int64_t index,
                             tree_sum *length)
{
    const tree_batch replica = tree_replica(plan, batch, index);
    const tree_tours tour = tree_tour_of(plan, metric, tours, index);
    tree_rank_tips(team, plan, metric, &replica, &tour);
    if (!metric->prunes) {
        return;
    }
    tree_team_wait(team);
    const tree_point *const tips = metric->tip + tree_origin(plan, replica.first) * metric->tips;
    uint64_t own_length = 0;
    for (int64_t rank = team.lane; rank < metric->tips; rank += team.lanes) {
        const tree_point tip = tips[tour.tip_at[rank]];
        const tree_point before = tips[tour.tip_at[(rank > 0 ? rank : metric->tips) - 1]];
        const tree_point meeting = tree_meeting(plan, replica.grafts, before, tip);
        tour.meetings[rank] = meeting;
        own_length += tip.depth - meeting.depth;
    }
    tree_add_with_carry(length->words, own_length);
}
