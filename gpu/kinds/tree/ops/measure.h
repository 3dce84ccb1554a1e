/* Distances between the tips of replicas, and their sums over replicas, in the units of graft.h. */
#pragma once

#include "gpu/kinds/tree/ops/graft.h"

#include <math.h>

enum {
    TREE_GROUP = 32 /* replicas that one thread adds up */
};

typedef struct {
    uint64_t low;
    uint64_t high;
} tree_sum;

typedef struct {
    uint32_t branch;
    uint64_t depth;
} tree_tip;

typedef struct {
    int64_t original_tips;
    int64_t tips;
    const tree_tip *tip;      /* each, in the order of the files */
    const uint64_t *min_tops; /* sparse table [k][node]: over the 2^k branches from `node` */
    double unit;
    tree_sum *distances; /* [species][tip before it]; NULL unless the means are wanted */
} tree_metric;

PORTABLE void tree_sum_add(tree_sum *sum, uint64_t value)
{
    sum->low += value;
    sum->high += sum->low < value;
}

/* For a total that other threads add to. Whichever addition wraps the low word carries. */
PORTABLE void tree_sum_merge(tree_sum *total, tree_sum part)
{
    const uint64_t before = add_atomically(&total->low, part.low);
    const uint64_t high = part.high + (before + part.low < before);
    if (high != 0) {
        add_atomically(&total->high, high);
    }
}

PORTABLE double tree_sum_mean(tree_sum sum, int64_t count)
{
    return ((double)sum.high * 0x1p64 + (double)sum.low) / (double)count;
}

PORTABLE uint64_t tree_shallower(uint64_t one, uint64_t other)
{
    return one < other ? one : other;
}

/*
 * Nodes are in preorder, so the depth of their common ancestor is a range minimum over the branches between.
 */
PORTABLE uint64_t tree_ancestor_depth(const tree_plan *plan, const tree_metric *metric, uint32_t one,
                                      uint32_t other)
{
    const int64_t first = lesser(one, other) + 1;
    const int64_t end = greater(one, other) + 1;
    const int level = highest_bit((uint64_t)(end - first));
    const uint64_t *const tops = metric->min_tops + (int64_t)level * plan->nodes;
    return tree_shallower(tops[first], tops[end - (INT64_C(1) << level)]);
}

/* The tips climb from host to host, the deeper graft first, until they meet or reach the original. */
PORTABLE uint64_t tree_distance(const tree_plan *plan, const tree_metric *metric, const tree_graft *grafts,
                                tree_tip one, tree_tip other)
{
    const uint64_t depths = one.depth + other.depth;
    while (one.branch != other.branch && (one.branch >= plan->nodes || other.branch >= plan->nodes)) {
        const uint64_t one_top = one.branch >= plan->nodes ? grafts[one.branch - plan->nodes].depth : 0;
        const uint64_t other_top = other.branch >= plan->nodes ? grafts[other.branch - plan->nodes].depth : 0;
        if (one_top > other_top) {
            one.branch = grafts[one.branch - plan->nodes].host;
            one.depth = one_top;
        } else {
            other.branch = grafts[other.branch - plan->nodes].host;
            other.depth = other_top;
        }
    }
    uint64_t meeting = tree_shallower(one.depth, other.depth);
    if (one.branch != other.branch) {
        meeting = tree_shallower(meeting, tree_ancestor_depth(plan, metric, one.branch, other.branch));
    }
    return depths - 2 * meeting;
}

/* The sums that a group of replicas adds to: their grafts' length, and then those of `distances`. */
PORTABLE int64_t tree_sums_of_group(const tree_plan *plan, const tree_metric *metric)
{
    return 1 + (metric->distances != NULL ? plan->species * metric->tips : 0);
}

PORTABLE int64_t tree_accumulation_items(const tree_plan *plan, const tree_metric *metric,
                                         const tree_batch *batch)
{
    return divide_up(batch->count, TREE_GROUP) * tree_sums_of_group(plan, metric);
}

PORTABLE void tree_accumulate(const tree_plan *plan, const tree_metric *metric, const tree_batch *batch,
                              int64_t item, tree_sum *grafted_length)
{
    const int64_t first = item / tree_sums_of_group(plan, metric) * TREE_GROUP;
    const int64_t end = lesser(first + TREE_GROUP, batch->count);
    const int64_t cell = item % tree_sums_of_group(plan, metric) - 1;
    tree_sum sum = {0, 0};
    if (cell < 0) {
        for (int64_t index = first; index < end; index++) {
            const tree_batch replica = tree_replica(plan, batch, index);
            tree_sum_add(&sum, tree_grafted_length(&replica, 0, plan->zones));
        }
        tree_sum_merge(grafted_length, sum);
        return;
    }
    const int64_t earlier = cell % metric->tips;
    const int64_t later = metric->original_tips + cell / metric->tips;
    if (earlier < later) {
        for (int64_t index = first; index < end; index++) {
            tree_sum_add(&sum, tree_distance(plan, metric, batch->grafts + index * plan->species,
                                             metric->tip[earlier], metric->tip[later]));
        }
        tree_sum_merge(&metric->distances[cell], sum);
    }
}

typedef struct {
    int64_t earlier;
    int64_t later;
} tree_pair;

/* As in SciPy's condensed matrices, whose rows have 1, 2, 3, ... pairs when counted from the end. */
PORTABLE tree_pair tree_pair_at(int64_t tips, int64_t index)
{
    const int64_t from_end = tips * (tips - 1) / 2 - 1 - index;
    const int64_t row = (int64_t)((sqrt((double)(8 * from_end + 1)) - 1) / 2);
    const tree_pair pair = {tips - 2 - row, tips - 1 - (from_end - row * (row + 1) / 2)};
    return pair;
}

/* Value `index` of the batch's [replica, pair]. */
PORTABLE float tree_distance_at(const tree_plan *plan, const tree_metric *metric, const tree_batch *batch,
                                int64_t index)
{
    const int64_t pairs = metric->tips * (metric->tips - 1) / 2;
    const tree_pair pair = tree_pair_at(metric->tips, index % pairs);
    const uint64_t distance = tree_distance(plan, metric, batch->grafts + index / pairs * plan->species,
                                            metric->tip[pair.earlier], metric->tip[pair.later]);
    return (float)((double)distance * metric->unit);
}

PORTABLE double tree_mean_at(const tree_plan *plan, const tree_metric *metric, int64_t replicas,
                             int64_t index)
{
    const tree_pair pair = tree_pair_at(metric->tips, index);
    const int64_t species = pair.later - metric->original_tips;
    if (species >= 0) {
        return tree_sum_mean(metric->distances[species * metric->tips + pair.earlier], replicas) *
               metric->unit;
    }
    const tree_tip one = metric->tip[pair.earlier];
    const tree_tip other = metric->tip[pair.later];
    const uint64_t meeting = tree_ancestor_depth(plan, metric, one.branch, other.branch);
    return (double)(one.depth + other.depth - 2 * meeting) * metric->unit;
}
