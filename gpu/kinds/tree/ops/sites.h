/*
 * Faith's PD, and the mean pairwise and nearest-taxon distances, of one site on one replica. They take time
 * in the site's species, and not in its pairs.
 *
 * With the species in the tour's order, a gap between neighbours has the depth at which they meet, and any
 * two species meet at the shallowest gap between them. A sweep keeps the gaps that nothing later is shallower
 * than on a stack, each for the species between it and the gap below. One sweep each way gives every species
 * its nearest, and every gap the count of pairs that meet there.
 */
#pragma once

#include "gpu/kinds/tree/ops/tour.h"

typedef enum {
    TREE_PD,
    TREE_MPD,
    TREE_MNTD,
    TREE_MEASURES
} tree_measure;

/* Each species of a site has these, for itself and for the gap before it. */
typedef struct {
    uint64_t *depth;
    uint64_t *nearest;    /* the distance to another species */
    uint64_t *gap;        /* its depth */
    uint64_t *shallowest; /* of the species that the gap stands for on the stack */
    int64_t *closest;     /* the least of shallowest - 2 gap, from here down the stack */
    uint32_t *below;      /* the next gap on the stack, or 0; while sorting, a bucket's count */
    uint32_t *rank;
} tree_member_arrays;

typedef struct {
    int64_t count;
    const uint32_t *starts; /* of each site in `tips`, and the end of the last */
    const uint32_t *tips;

    /* A layer measures one site on one replica at a time. Each is an item of work. */
    int64_t most_layers; /* of a site */
    int64_t items;
    const uint64_t *first_items;   /* by site, and then `items` */
    const uint32_t *first_members; /* by site */
    tree_member_arrays members;    /* [site][member][layer], so that a warp's threads work side by side */
    tree_moments *moments;         /* [site][measure] */
} tree_sites;

/* One site's members in one layer. */
typedef struct {
    tree_member_arrays of;
    uint32_t first;
    uint32_t stride;
    uint32_t count;
} tree_members;

/* A member's place in the arrays. */
PORTABLE uint32_t tree_member_at(const tree_members *members, uint32_t index)
{
    return members->first + index * members->stride;
}

/*
 * A bucket sort, with a bucket for each member. Ranks are distinct, so at worst the insertions take as long
 * as the site's row of the table has tips.
 */
PORTABLE void tree_sort_ranks(const tree_members *members, const uint32_t *tips, const uint32_t *rank_of,
                              int64_t rank_count)
{
    const uint64_t scale = ((uint64_t)members->count << 32) / (uint64_t)rank_count;
    uint32_t *const buckets = members->of.below;
    uint32_t *const ranks = members->of.rank;
    uint64_t *const unsorted = members->of.depth; /* which is free until the sweep */
    for (uint32_t i = 0; i < members->count; i++) {
        buckets[tree_member_at(members, i)] = 0;
    }
    for (uint32_t i = 0; i < members->count; i++) {
        const uint32_t rank = rank_of[tips[i]];
        unsorted[tree_member_at(members, i)] = rank;
        buckets[tree_member_at(members, (uint32_t)(rank * scale >> 32))]++;
    }
    for (uint32_t i = 0, end = 0; i < members->count; i++) {
        end += buckets[tree_member_at(members, i)];
        buckets[tree_member_at(members, i)] = end;
    }
    for (uint32_t i = 0; i < members->count; i++) {
        const uint64_t rank = unsorted[tree_member_at(members, i)];
        const uint32_t place = --buckets[tree_member_at(members, (uint32_t)(rank * scale >> 32))];
        ranks[tree_member_at(members, place)] = (uint32_t)rank;
    }
    for (uint32_t i = 1; i < members->count; i++) {
        const uint32_t rank = ranks[tree_member_at(members, i)];
        uint32_t place = i;
        for (; place > 0 && ranks[tree_member_at(members, place - 1)] > rank; place--) {
            ranks[tree_member_at(members, place)] = ranks[tree_member_at(members, place - 1)];
        }
        ranks[tree_member_at(members, place)] = rank;
    }
}

/* What the stack holds of a gap. */
typedef struct {
    uint32_t below;
    int64_t closest;
} tree_pushed_gap;

/*
 * Puts the gap before member `index` on the stack, in place of those from `top` down that are `min_popped`
 * deep or more. `behind` is the depth of the species that the sweep has just passed.
 */
PORTABLE tree_pushed_gap tree_push_gap(const tree_members *members, uint32_t index, uint64_t gap,
                                       uint32_t top, uint64_t min_popped, uint64_t behind)
{
    const tree_member_arrays *const of = &members->of;
    for (; top != 0 && of->gap[tree_member_at(members, top)] >= min_popped;
         top = of->below[tree_member_at(members, top)]) {
        behind = tree_shallower(behind, of->shallowest[tree_member_at(members, top)]);
    }
    const int64_t own = (int64_t)behind - 2 * (int64_t)gap;
    const tree_pushed_gap pushed = {top,
                                    top != 0 ? lesser(own, of->closest[tree_member_at(members, top)]) : own};
    const uint32_t at = tree_member_at(members, index);
    of->shallowest[at] = behind;
    of->closest[at] = pushed.closest;
    of->below[at] = top;
    return pushed;
}

/* Finds the gaps, and the nearest of the earlier species. Returns the length of all their paths to the root.
 */
PORTABLE uint64_t tree_sweep_forward(const tree_plan *plan, const tree_metric *metric,
                                     const tree_batch *replica, const uint32_t *tip_at,
                                     const tree_members *members)
{
    const tree_member_arrays *const of = &members->of;
    const tree_point *const tips = metric->tip + tree_origin(plan, replica->first) * metric->tips;
    tree_point behind = tips[tip_at[of->rank[members->first]]];
    of->depth[members->first] = behind.depth;
    of->nearest[members->first] = UINT64_MAX;
    uint64_t length = behind.depth;
    for (uint32_t i = 1; i < members->count; i++) {
        const uint32_t at = tree_member_at(members, i);
        const tree_point tip = tips[tip_at[of->rank[at]]];
        const uint64_t gap = tree_meeting_depth(plan, &metric->min_tops, replica->grafts, behind, tip);
        const tree_pushed_gap pushed = tree_push_gap(members, i, gap, i - 1, gap, behind.depth);
        of->depth[at] = tip.depth;
        of->gap[at] = gap;
        of->nearest[at] = (uint64_t)((int64_t)tip.depth + pushed.closest);
        length += tip.depth - gap;
        behind = tip;
    }
    return length;
}

/* Pairs that meet at several gaps of one depth count at the last, since only the forward sweep pops equals.
 */
PORTABLE void tree_sweep_back(const tree_members *members, tree_moments *moments)
{
    const tree_member_arrays *const of = &members->of;
    const uint32_t count = members->count;
    uint64_t behind = of->depth[tree_member_at(members, count - 1)];
    __uint128_t depths = behind;
    __uint128_t nearest = of->nearest[tree_member_at(members, count - 1)];
    __uint128_t meetings = 0;
    for (uint32_t i = count - 1, top = 0; i > 0; top = i--) {
        const uint64_t gap = of->gap[tree_member_at(members, i)];
        const uint64_t on_left = i - of->below[tree_member_at(members, i)];
        const uint64_t ahead = of->depth[tree_member_at(members, i - 1)];
        const uint64_t nearest_earlier = of->nearest[tree_member_at(members, i - 1)];
        const tree_pushed_gap pushed = tree_push_gap(members, i, gap, top, gap + 1, behind);
        meetings += (__uint128_t)gap * (on_left * ((pushed.below != 0 ? pushed.below : count) - i));
        depths += ahead;
        nearest += tree_shallower(nearest_earlier, (uint64_t)((int64_t)ahead + pushed.closest));
        behind = ahead;
    }
    const __uint128_t pairwise = depths * (count - 1) - 2 * meetings;
    tree_moments_add(&moments[TREE_MPD], (uint64_t)(pairwise / (uint64_t)tree_pairs_among(count)));
    tree_moments_add(&moments[TREE_MNTD], (uint64_t)(nearest / count));
}

/* A layer takes its share of the batch's replicas one after another. */
PORTABLE void tree_measure_site(const tree_plan *plan, const tree_metric *metric, const tree_batch *batch,
                                const tree_tours *tours, const tree_sites *sites, int64_t item)
{
    const int64_t site = tree_find_start(sites->first_items, 0, (uint32_t)sites->count, (uint64_t)item);
    const uint32_t layers = (uint32_t)(sites->first_items[site + 1] - sites->first_items[site]);
    const uint32_t layer = (uint32_t)((uint64_t)item - sites->first_items[site]);
    const uint32_t start = sites->starts[site];
    const tree_members members = {sites->members, sites->first_members[site] + layer, layers,
                                  sites->starts[site + 1] - start};
    tree_moments *const moments = sites->moments + site * TREE_MEASURES;
    for (int64_t index = layer; members.count > 0 && index < batch->count; index += layers) {
        const tree_batch replica = tree_replica(plan, batch, index);
        const tree_tours tour = tree_tour_of(plan, metric, tours, index);
        tree_sort_ranks(&members, sites->tips + start, tour.rank_of, metric->tips);
        const uint64_t length = tree_sweep_forward(plan, metric, &replica, tour.tip_at, &members);
        const uint64_t root = metric->prunes ? tour.meetings[0].depth : 0;
        tree_moments_add(&moments[TREE_PD], length - root);
        if (members.count > 1) {
            tree_sweep_back(&members, moments);
        }
    }
}
