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

/* A species of a site, and the gap before it. */
typedef struct __attribute__((aligned(16))) {
    uint64_t depth;
    uint64_t nearest;    /* the distance to another species */
    uint64_t gap;        /* its depth */
    uint64_t shallowest; /* of the species that the gap stands for on the stack */
    int64_t closest;     /* the least of shallowest - 2 gap, from here down the stack */
    uint32_t below;      /* the next gap on the stack, or 0; while sorting, a bucket's count */
    uint32_t rank;
} tree_member;

typedef struct {
    int64_t count;
    const uint32_t *starts; /* of each site in `tips`, and the end of the last */
    const uint32_t *tips;
    int64_t layers;        /* replicas that are measured at once */
    tree_member *members;  /* [as `tips`][layer], so that a warp's threads work side by side */
    tree_moments *moments; /* [site][measure] */
} tree_sites;

/* One site's members in one layer. */
typedef struct {
    tree_member *first;
    int64_t stride;
    uint32_t count;
} tree_members;

PORTABLE tree_member *tree_member_at(tree_members members, uint32_t index)
{
    return members.first + index * members.stride;
}

/*
 * A bucket sort, with a bucket for each member. Ranks are distinct, so at worst the insertions take as long
 * as the site's row of the table has tips.
 */
PORTABLE void tree_sort_ranks(tree_members members, const uint32_t *tips, const uint32_t *rank_of,
                              int64_t ranks)
{
    const uint64_t scale = ((uint64_t)members.count << 32) / (uint64_t)ranks;
    for (uint32_t i = 0; i < members.count; i++) {
        tree_member_at(members, i)->below = 0;
    }
    for (uint32_t i = 0; i < members.count; i++) {
        tree_member_at(members, (uint32_t)(rank_of[tips[i]] * scale >> 32))->below++;
    }
    for (uint32_t i = 0, end = 0; i < members.count; i++) {
        end += tree_member_at(members, i)->below;
        tree_member_at(members, i)->below = end;
    }
    for (uint32_t i = 0; i < members.count; i++) {
        const uint32_t rank = rank_of[tips[i]];
        tree_member_at(members, --tree_member_at(members, (uint32_t)(rank * scale >> 32))->below)->rank =
            rank;
    }
    for (uint32_t i = 1; i < members.count; i++) {
        const uint32_t rank = tree_member_at(members, i)->rank;
        uint32_t place = i;
        for (; place > 0 && tree_member_at(members, place - 1)->rank > rank; place--) {
            tree_member_at(members, place)->rank = tree_member_at(members, place - 1)->rank;
        }
        tree_member_at(members, place)->rank = rank;
    }
}

/*
 * Puts a gap on the stack, in place of those from `top` down that are `min_popped` deep or more. `behind` is
 * the depth of the species that the sweep has just passed. Returns the gap that is left below it.
 */
PORTABLE uint32_t tree_push_gap(tree_members members, tree_member *pushed, uint32_t top, uint64_t min_popped,
                                uint64_t behind)
{
    for (; top != 0 && tree_member_at(members, top)->gap >= min_popped;
         top = tree_member_at(members, top)->below) {
        behind = tree_shallower(behind, tree_member_at(members, top)->shallowest);
    }
    const int64_t closest = (int64_t)behind - 2 * (int64_t)pushed->gap;
    pushed->shallowest = behind;
    pushed->closest = top != 0 ? lesser(closest, tree_member_at(members, top)->closest) : closest;
    pushed->below = top;
    return top;
}

/* Finds the gaps, and the nearest of the earlier species. Returns the length below the first species' path.
 */
PORTABLE uint64_t tree_sweep_forward(const tree_plan *plan, const tree_metric *metric,
                                     const tree_batch *replica, const uint32_t *tip_at, tree_members members)
{
    const tree_point *const tips = metric->tip + tree_origin(plan, replica->first) * metric->tips;
    tree_point behind = tips[tip_at[members.first->rank]];
    members.first->depth = behind.depth;
    members.first->nearest = UINT64_MAX;
    uint64_t length = 0;
    for (uint32_t i = 1; i < members.count; i++) {
        tree_member *const member = tree_member_at(members, i);
        const tree_point tip = tips[tip_at[member->rank]];
        member->depth = tip.depth;
        member->gap = tree_meeting_depth(plan, &metric->min_tops, replica->grafts, behind, tip);
        tree_push_gap(members, member, i - 1, member->gap, behind.depth);
        member->nearest = (uint64_t)((int64_t)tip.depth + member->closest);
        length += tip.depth - member->gap;
        behind = tip;
    }
    return length;
}

/* Pairs that meet at several gaps of one depth count at the last, since only the forward sweep pops equals.
 */
PORTABLE void tree_sweep_back(tree_members members, tree_moments *moments)
{
    const tree_member *const last = tree_member_at(members, members.count - 1);
    __uint128_t depths = last->depth;
    __uint128_t nearest = last->nearest;
    __uint128_t meetings = 0;
    for (uint32_t i = members.count - 1, top = 0; i > 0; top = i--) {
        tree_member *const member = tree_member_at(members, i);
        const uint64_t on_left = i - member->below;
        const uint32_t below = tree_push_gap(members, member, top, member->gap + 1, member->depth);
        meetings += (__uint128_t)member->gap * (on_left * ((below != 0 ? below : members.count) - i));

        const tree_member *const ahead = tree_member_at(members, i - 1);
        depths += ahead->depth;
        nearest += tree_shallower(ahead->nearest, (uint64_t)((int64_t)ahead->depth + member->closest));
    }
    const __uint128_t pairwise = depths * (members.count - 1) - 2 * meetings;
    tree_moments_add(&moments[TREE_MPD], (uint64_t)(pairwise / (uint64_t)tree_pairs_among(members.count)));
    tree_moments_add(&moments[TREE_MNTD], (uint64_t)(nearest / members.count));
}

PORTABLE int64_t tree_site_items(const tree_sites *sites, const tree_batch *batch)
{
    return sites->count * lesser(sites->layers, batch->count);
}

/* An item is a site and a layer, which takes its share of the batch's replicas one after another. */
PORTABLE void tree_measure_site(const tree_plan *plan, const tree_metric *metric, const tree_batch *batch,
                                const tree_tours *tours, const tree_sites *sites, int64_t item)
{
    const int64_t layers = lesser(sites->layers, batch->count);
    const int64_t site = item / layers;
    const uint32_t start = sites->starts[site];
    const tree_members members = {sites->members + start * layers + item % layers, layers,
                                  sites->starts[site + 1] - start};
    tree_moments *const moments = sites->moments + site * TREE_MEASURES;
    for (int64_t index = item % layers; members.count > 0 && index < batch->count; index += layers) {
        const tree_batch replica = tree_replica(plan, batch, index);
        const tree_tours tour = tree_tour_of(plan, metric, tours, index);
        tree_sort_ranks(members, sites->tips + start, tour.rank_of, metric->tips);
        const uint64_t length = tree_sweep_forward(plan, metric, &replica, tour.tip_at, members);
        const uint64_t root = metric->prunes ? tour.meetings[0].depth : 0;
        tree_moments_add(&moments[TREE_PD], members.first->depth - root + length);
        if (members.count > 1) {
            tree_sweep_back(members, moments);
        }
    }
}
