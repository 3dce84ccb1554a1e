/*
 * Grafting a species onto a replica.
 *
 * No branch is ever split. A replica is its copy of the tree and a list of grafts, each a new branch that
 * leaves a host branch at some depth and runs down to the tree's height. So branches keep their lengths, and
 * choosing a point is choosing a place in a running sum of them. All lengths are whole multiples of a tiny
 * unit, which makes every sum exact, in any order and on any device.
 *
 * A clade's original branches have consecutive numbers. Cutting the numbers at the ends of every clade
 * gives zones, and a graft belongs to the zone of its host. A Fenwick tree sums the grafts over the zones,
 * and each zone lists its own, so a graft takes time in the logarithm of the sizes.
 */
#pragma once

#include "gpu/device/philox.h"

/* A node of a copy of the tree. It has the size of the replication benchmark's record. */
typedef struct __attribute__((aligned(16))) {
    uint32_t parent;
    uint32_t zone;
    uint64_t top; /* the depth at which its branch begins */
} tree_record;

/* Where a species may go. */
typedef struct __attribute__((aligned(16))) {
    uint32_t first; /* branches */
    uint32_t end;
    uint32_t first_zone;
    uint32_t end_zone;
    uint64_t start; /* in the running sum of the original branches */
    uint64_t length;
} tree_clade;

/*
 * What the replicas share. Branches are numbered by their lower nodes, through all the original trees, and
 * then by the species. Running sums and zones begin again in each tree.
 */
typedef struct {
    uint32_t trees;
    uint32_t nodes;
    uint32_t species;
    uint32_t free_species;   /* the first of those, which may go anywhere in their clades */
    uint32_t shuffled;       /* the species, and then the new genera of families.h */
    uint32_t zones;          /* the most that a tree has */
    const uint64_t *heights; /* by tree: the depth of its deepest tip, and so of every graft's */
    const tree_record *original;
    const uint32_t *jumps;    /* by node, to an ancestor; only where common ancestors are looked for */
    const uint64_t *starts;   /* of each branch in the running sum, and its end */
    const tree_clade *clades; /* [tree][species] */
    philox_keys keys;
} tree_plan;

/* Grafts refer to each other by species + 1, and 0 is none. */
typedef struct __attribute__((aligned(16))) {
    uint64_t depth; /* greater than its host's top */
    uint32_t host;
    uint32_t rank;  /* in its zone, from 1 */
    uint64_t start; /* in its zone's running sum */
    uint32_t previous;
    uint32_t jump; /* further back: a skew-binary jump pointer, for a logarithmic search */
} tree_graft;

/* Replicas that are on the device together. The last three must begin as zeros. */
typedef struct {
    uint64_t first; /* among the job's replicas */
    int64_t count;
    tree_graft *grafts;
    uint64_t *sums;   /* the Fenwick tree */
    uint32_t *latest; /* graft of each zone */
    uint32_t *order;  /* the number + 1 that the shuffle has moved to each place, or 0 for its own */
} tree_batch;

/* The batch of one replica. */
PORTABLE tree_batch tree_replica(const tree_plan *plan, const tree_batch *batch, int64_t index)
{
    const tree_batch one = {batch->first + (uint64_t)index,        1,
                            batch->grafts + index * plan->species, batch->sums + index * plan->zones,
                            batch->latest + index * plan->zones,   batch->order + index * plan->shuffled};
    return one;
}

/* Which of the original trees a replica starts from. */
PORTABLE int64_t tree_origin(const tree_plan *plan, uint64_t replica)
{
    return plan->trees > 1 ? (int64_t)(replica % plan->trees) : 0;
}

/* The length of the grafts in zones `first` up to `end`. The two paths up the Fenwick tree soon join. */
PORTABLE uint64_t tree_grafted_length(const tree_batch *replica, uint32_t first, uint32_t end)
{
    uint64_t length = 0;
    for (; end > first; end &= end - 1) {
        length += replica->sums[end - 1];
    }
    for (; first > end; first &= first - 1) {
        length -= replica->sums[first - 1];
    }
    return length;
}

/* Where a graft leaves its host. */
typedef struct {
    uint32_t branch;
    uint32_t zone;
    uint64_t depth;
} tree_joint;

/* The last of `first` up to `end` that starts at or before `place`. */
PORTABLE uint32_t tree_find_start(const uint64_t *starts, uint32_t first, uint32_t end, uint64_t place)
{
    for (uint32_t count = end - first; count > 1; count -= count / 2) {
        first += starts[first + count / 2] <= place ? count / 2 : 0;
    }
    return first;
}

PORTABLE tree_joint tree_joint_on_original(const tree_plan *plan, const tree_clade *clade, uint64_t along)
{
    const uint64_t place = clade->start + along;
    const uint32_t branch = tree_find_start(plan->starts, clade->first, clade->end, place);
    const tree_record node = plan->original[branch];
    const tree_joint joint = {branch, node.zone, node.top + place - plan->starts[branch] + 1};
    return joint;
}

PORTABLE tree_joint tree_joint_on_grafts(const tree_plan *plan, const tree_batch *replica,
                                         const tree_clade *clade, uint64_t along)
{
    uint32_t zone = clade->first_zone;
    if (clade->end_zone > zone + 1) {
        along += tree_grafted_length(replica, 0, zone);
        zone = 0;
        for (uint32_t stride = 1U << highest_bit(plan->zones); stride > 0; stride /= 2) {
            const uint64_t passed =
                zone + stride <= plan->zones ? replica->sums[zone + stride - 1] : UINT64_MAX;
            zone += passed <= along ? stride : 0;
            along -= passed <= along ? passed : 0;
        }
    }
    const tree_graft *const grafts = replica->grafts;
    uint32_t found = replica->latest[zone];
    while (grafts[found - 1].start > along) {
        const uint32_t jump = grafts[found - 1].jump;
        found = jump != 0 && grafts[jump - 1].start > along ? jump : grafts[found - 1].previous;
    }
    const tree_graft *const host = &grafts[found - 1];
    const tree_joint joint = {plan->nodes + found - 1, zone, host->depth + along - host->start + 1};
    return joint;
}

PORTABLE uint32_t tree_rank_of(const tree_graft *grafts, uint32_t graft)
{
    return graft != 0 ? grafts[graft - 1].rank : 0;
}

/* No other thread has this sum, but an atomic addition does not stall a GPU's thread as a load would. */
PORTABLE void tree_add(uint64_t *sum, uint64_t length)
{
#ifdef __CUDA_ARCH__
    add_atomically(sum, length);
#else
    *sum += length;
#endif
}

PORTABLE void tree_attach(const tree_plan *plan, const tree_batch *replica, uint64_t height, uint32_t species,
                          tree_joint joint)
{
    tree_graft *const grafts = replica->grafts;
    tree_graft graft = {joint.depth, joint.branch, 1, 0, replica->latest[joint.zone], 0};
    if (graft.previous != 0) {
        const tree_graft previous = grafts[graft.previous - 1];
        const uint32_t middle = tree_rank_of(grafts, previous.jump);
        const uint32_t further = previous.jump != 0 ? grafts[previous.jump - 1].jump : 0;
        const bool jumps_are_equal = previous.rank - middle == middle - tree_rank_of(grafts, further);
        graft.rank = previous.rank + 1;
        graft.start = previous.start + height - previous.depth;
        graft.jump = jumps_are_equal ? further : graft.previous;
    }
    grafts[species] = graft;
    replica->latest[joint.zone] = species + 1;
    for (uint32_t entry = joint.zone + 1; entry <= plan->zones; entry += entry & -entry) {
        tree_add(&replica->sums[entry - 1], height - joint.depth);
    }
}

PORTABLE uint64_t tree_random_below(uint64_t limit, uint32_t low_word, uint32_t high_word)
{
    return multiply_high((uint64_t)high_word << 32 | low_word, limit);
}

typedef struct {
    uint32_t taken;
    uint32_t random[2]; /* for its joint */
} tree_draw;

/* One step of Fisher and Yates's shuffle, of the numbers up to `end`. */
PORTABLE tree_draw tree_draw_step(const tree_plan *plan, const tree_batch *replica, uint32_t step,
                                  uint32_t end)
{
    const philox_block random = philox_of_words((uint32_t)replica->first, (uint32_t)(replica->first >> 32),
                                                step, 0, &plan->keys, PHILOX_ROUNDS);
    const uint32_t chosen = step + (uint32_t)tree_random_below(end - step, random.word[0], random.word[1]);
    const uint32_t taken = replica->order[chosen];
    const uint32_t displaced = replica->order[step];
    replica->order[chosen] = displaced != 0 ? displaced : step + 1;
    const tree_draw draw = {taken != 0 ? taken - 1 : chosen, {random.word[2], random.word[3]}};
    return draw;
}

/* Of the free species. Each is drawn one step early, so that what it is likeliest to need can be prefetched.
 */
PORTABLE void tree_graft_steps(const tree_plan *plan, const tree_batch *batch, int64_t index,
                               uint32_t first_step, uint32_t end_step)
{
    const tree_batch replica = tree_replica(plan, batch, index);
    const int64_t which = tree_origin(plan, replica.first);
    const tree_clade *const clades = plan->clades + which * plan->species;
    const uint64_t height = plan->heights[which];
    tree_draw next = tree_draw_step(plan, &replica, first_step, plan->free_species);
    for (uint32_t step = first_step; step < end_step; step++) {
        const tree_draw now = next;
        if (step + 1 < end_step) {
            next = tree_draw_step(plan, &replica, step + 1, plan->free_species);
            prefetch(&replica.sums[clades[next.taken].end_zone - 1]);
            prefetch(&replica.latest[clades[next.taken].first_zone]);
        }
        const tree_clade clade = clades[now.taken];
        const uint64_t grafted = tree_grafted_length(&replica, clade.first_zone, clade.end_zone);
        const uint64_t along = tree_random_below(clade.length + grafted, now.random[0], now.random[1]);
        tree_attach(plan, &replica, height, now.taken,
                    along < clade.length
                        ? tree_joint_on_original(plan, &clade, along)
                        : tree_joint_on_grafts(plan, &replica, &clade, along - clade.length));
    }
}
