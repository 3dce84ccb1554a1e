/* Distances between the tips of replicas, and their sums over replicas, in the units of graft.h. */
#pragma once

#include "gpu/kinds/tree/ops/ancestors.h"
#include "gpu/kinds/tree/ops/sums.h"

#include <math.h>

enum {
    TREE_GROUP = 32 /* replicas that one thread adds up */
};

/* The tips here are those that a finished replica keeps: the originals, and then all the species. */
typedef struct {
    int64_t tips;
    int64_t fixed_tips;     /* the first of them, whose distances no replica changes */
    const tree_point *tip;  /* [tree][tip] */
    const uint32_t *listed; /* the tips in the order of the files */
    tree_min_tops min_tops;
    double unit;
    bool prunes;
    tree_sum *distances; /* by tree_sum_of_pair; NULL unless the means are wanted */
} tree_metric;

PORTABLE uint64_t tree_distance(const tree_plan *plan, const tree_metric *metric, const tree_graft *grafts,
                                tree_point one, tree_point other)
{
    return one.depth + other.depth - 2 * tree_meeting_depth(plan, &metric->min_tops, grafts, one, other);
}

typedef struct {
    int64_t earlier;
    int64_t later;
} tree_pair;

PORTABLE int64_t tree_pairs_among(int64_t tips)
{
    return tips * (tips - 1) / 2;
}

/* In the order (0, 1), (0, 2), (1, 2), (0, 3), ... */
PORTABLE tree_pair tree_pair_by_later(int64_t index)
{
    const int64_t later = (int64_t)((sqrt((double)(8 * index + 1)) + 1) / 2);
    const tree_pair pair = {index - tree_pairs_among(later), later};
    return pair;
}

/* Pairs of fixed tips come first in that order, and have no sums. */
PORTABLE int64_t tree_sum_of_pair(const tree_metric *metric, tree_pair pair)
{
    return tree_pairs_among(pair.later) + pair.earlier - tree_pairs_among(metric->fixed_tips);
}

/* The sums that a group of replicas adds to: their grafts' length, and then those of `distances`. */
PORTABLE int64_t tree_sums_of_group(const tree_metric *metric)
{
    const tree_pair end = {0, metric->tips};
    return 1 + (metric->distances != NULL ? tree_sum_of_pair(metric, end) : 0);
}

/* Adds one pair's distances in one group of the batch's replicas. */
PORTABLE void tree_accumulate_pair(const tree_plan *plan, const tree_metric *metric, const tree_batch *batch,
                                   int64_t group, tree_pair pair)
{
    const int64_t first = group * TREE_GROUP;
    const int64_t end = lesser(first + TREE_GROUP, batch->count);
    tree_sum sum = {{0, 0}};
    int64_t which = tree_origin(plan, batch->first + (uint64_t)first);
    tree_point earlier = metric->tip[which * metric->tips + pair.earlier];
    tree_point later = metric->tip[which * metric->tips + pair.later];
    for (int64_t index = first; index < end; index++) {
        tree_sum_add(&sum,
                     tree_distance(plan, metric, batch->grafts + index * plan->species, earlier, later));
        if (plan->trees > 1) {
            which = which + 1 < plan->trees ? which + 1 : 0;
            earlier = metric->tip[which * metric->tips + pair.earlier];
            later = metric->tip[which * metric->tips + pair.later];
        }
    }
    tree_sum_merge(&metric->distances[tree_sum_of_pair(metric, pair)], sum);
}

/* Adds the length of a group's grafts, unless the replicas are pruned, when their tours add theirs. */
PORTABLE void tree_accumulate_length(const tree_plan *plan, const tree_metric *metric,
                                     const tree_batch *batch, int64_t group, tree_sum *grafted_length)
{
    if (metric->prunes) {
        return;
    }
    tree_sum sum = {{0, 0}};
    for (int64_t index = group * TREE_GROUP; index < lesser((group + 1) * TREE_GROUP, batch->count);
         index++) {
        const tree_batch replica = tree_replica(plan, batch, index);
        tree_sum_add(&sum, tree_grafted_length(&replica, 0, plan->zones));
    }
    tree_sum_merge(grafted_length, sum);
}

/* The files have the order of SciPy's condensed matrices, which is tree_pair_by_later's from the other end.
 */
PORTABLE tree_pair tree_listed_pair(const tree_metric *metric, int64_t index)
{
    const tree_pair from_end = tree_pair_by_later(tree_pairs_among(metric->tips) - 1 - index);
    const int64_t one = metric->listed[metric->tips - 1 - from_end.later];
    const int64_t other = metric->listed[metric->tips - 1 - from_end.earlier];
    const tree_pair pair = {lesser(one, other), greater(one, other)};
    return pair;
}

/* Value `index` of the batch's [replica, pair]. */
PORTABLE float tree_distance_at(const tree_plan *plan, const tree_metric *metric, const tree_batch *batch,
                                int64_t index)
{
    const int64_t pairs = tree_pairs_among(metric->tips);
    const tree_batch replica = tree_replica(plan, batch, index / pairs);
    const tree_point *const tips = metric->tip + tree_origin(plan, replica.first) * metric->tips;
    const tree_pair pair = tree_listed_pair(metric, index % pairs);
    const uint64_t distance =
        tree_distance(plan, metric, replica.grafts, tips[pair.earlier], tips[pair.later]);
    return (float)((double)distance * metric->unit);
}

PORTABLE double tree_mean_at(const tree_plan *plan, const tree_metric *metric, int64_t replicas,
                             int64_t index)
{
    const tree_pair pair = tree_listed_pair(metric, index);
    if (pair.later >= metric->fixed_tips) {
        return tree_sum_mean(metric->distances[tree_sum_of_pair(metric, pair)], replicas) * metric->unit;
    }
    const tree_point one = metric->tip[pair.earlier];
    const tree_point other = metric->tip[pair.later];
    const uint64_t meeting = tree_min_top(plan, &metric->min_tops, one.branch + 1, other.branch);
    return (double)(one.depth + other.depth - 2 * meeting) * metric->unit;
}
