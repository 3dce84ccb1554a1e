/*
 * Joins the copies that a mutation has in several generations, by its id. The table is a mutation_list whose
 * slots are the sample's axes, hashed with linear probing. An empty row has no copies, so it can be sampled
 * like any list.
 *
 * Invariant: which row a mutation takes depends on the order of the threads, but no result depends on the
 * row.
 */
#pragma once

#include "gpu/kinds/population/ops/span.h"

enum {
    /* In place of a slot. */
    JOIN_NOTHING = -1,
    JOIN_AS_FIXED = -2
};

typedef struct {
    mutation_list from;
    mutation_list table; /* its ids are one more than the mutations', and 0 in an empty row */
    bool is_from_table;
    int slots[MAX_LIVING]; /* of `from`, for each axis */
    int axis_count;

    /* If not NULL, only the mutations that have a row are joined, and are counted here. */
    uint64_t *found;
} join_plan;

/* Fills the place if it is empty, and returns what was there before. */
// NOLINTNEXTLINE(readability-non-const-parameter): the builtin writes through it
PORTABLE uint64_t fill_if_empty(uint64_t *place, uint64_t key)
{
#ifdef __CUDA_ARCH__
    return atomicCAS((unsigned long long *)place, 0, (unsigned long long)key);
#else
    uint64_t before = 0;
    __atomic_compare_exchange_n(place, &before, key, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
    return before;
#endif
}

/* -1 if it has none and is not to be given one. The table is never full. */
PORTABLE int64_t find_row(mutation_list table, uint64_t key, bool adds)
{
    int64_t row = (int64_t)multiply_high(splitmix64(key), (uint64_t)table.capacity);
    for (;; row = row + 1 < table.capacity ? row + 1 : 0) {
        const uint64_t held = adds ? fill_if_empty(&table.ids[row], key) : table.ids[row];
        if (held == key || held == 0) {
            return held == key || adds ? row : -1;
        }
    }
}

PORTABLE void join_mutation(const join_plan *plan, int64_t place)
{
    const uint64_t key = plan->from.ids[place] + (plan->is_from_table ? 0 : 1);
    const int64_t row = key != 0 ? find_row(plan->table, key, plan->found == NULL) : -1;
    if (row < 0) {
        return;
    }
    for (int axis = 0; axis < plan->axis_count; axis++) {
        const int slot = plan->slots[axis];
        if (slot != JOIN_NOTHING) {
            plan->table.copies[axis * plan->table.capacity + row] =
                slot == JOIN_AS_FIXED ? MAX_CHROMOSOMES
                                      : plan->from.copies[slot * plan->from.capacity + place];
        }
    }
    if (plan->found != NULL) {
        add_atomically(plan->found, 1);
    }
}
