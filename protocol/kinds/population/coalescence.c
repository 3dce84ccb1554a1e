/*
 * Backwards in time, the demes of two lineages form a Markov chain Q, which ends when they coalesce. The
 * chance of still being apart after t generations is Q^t 1. Since t may be billions, it is integrated by
 * implicit Euler steps of many generations each, which share one factorisation and overestimate the time.
 */
#include "protocol/kinds/population/coalescence.h"

#include "protocol/base/memory.h"

#include <stdlib.h>

enum {
    MAX_PAIRS = MAX_LIVING * (MAX_LIVING + 1) / 2,
    STEPS_PER_MEAN_TIME = 32
};

/* A rate of coalescence too small to matter, which keeps I - Q invertible under the weakest migration. */
static const double MIN_RATE = 1e-13;

typedef struct {
    int count;
    int slots[MAX_PAIRS][2];
    double factors[MAX_PAIRS][MAX_PAIRS]; /* L and U */
} pair_chain;

/* A set of pairs of slots. */
typedef struct {
    uint32_t partners[MAX_LIVING];
} pair_set;

static bool has_pair(const pair_set *set, int one, int other)
{
    return set->partners[one] >> other & 1;
}

/* Adds the pairs whose lineages can get to one that is in the set. */
static void add_descendants(pair_set *set, const era *stationary)
{
    const int count = stationary->children.count;
    uint32_t parents[MAX_LIVING] = {0};
    for (int cell = 0; cell < count * count; cell++) {
        parents[cell / count] |= (uint32_t)(stationary->shares[cell / count][cell % count] > 0)
                                 << cell % count;
    }
    for (bool has_grown = true; has_grown;) {
        has_grown = false;
        for (int one = 0; one < count; one++) {
            uint32_t partners_of_parents = 0;
            for (int parent = 0; parent < count; parent++) {
                partners_of_parents |= parents[one] >> parent & 1 ? set->partners[parent] : 0;
            }
            for (int other = 0; other < count; other++) {
                if ((partners_of_parents & parents[other]) != 0 && !has_pair(set, one, other)) {
                    set->partners[one] |= 1U << other;
                    has_grown = true;
                }
            }
        }
    }
}

static pair_set pairs_that_can_meet(const era *stationary)
{
    pair_set found = {0};
    for (int slot = 0; slot < stationary->children.count; slot++) {
        found.partners[slot] = 1U << slot;
    }
    add_descendants(&found, stationary);
    return found;
}

void coalescence_groups(const era *stationary, int *groups)
{
    pair_set may_not_meet = pairs_that_can_meet(stationary);
    for (int slot = 0; slot < stationary->children.count; slot++) {
        may_not_meet.partners[slot] = ~may_not_meet.partners[slot];
    }
    add_descendants(&may_not_meet, stationary);
    for (int slot = 0; slot < stationary->children.count; slot++) {
        groups[slot] = NO_GROUP;
        for (int other = slot; other >= 0; other--) {
            groups[slot] = has_pair(&may_not_meet, slot, other) ? groups[slot] : other;
        }
    }
}

static void list_pairs(pair_chain *chain, const era *stationary, const deme_conditions *demes)
{
    const pair_set can_meet = pairs_that_can_meet(stationary);
    const int count = stationary->children.count;
    bool gets_mutations[MAX_LIVING] = {0};
    for (int round = 0; round < count; round++) {
        for (int child = 0; child < count; child++) {
            gets_mutations[child] |= demes[child].mutation_rate > 0;
            for (int parent = 0; parent < count; parent++) {
                gets_mutations[child] |= stationary->shares[child][parent] > 0 && gets_mutations[parent];
            }
        }
    }
    for (int one = 0; one < count; one++) {
        for (int other = one; other < count; other++) {
            if (has_pair(&can_meet, one, other) && (gets_mutations[one] || gets_mutations[other])) {
                chain->slots[chain->count][0] = one;
                chain->slots[chain->count++][1] = other;
            }
        }
    }
}

/* The chance that a pair stays apart for a generation, and has its parents in the slots `to`. */
static double transition(const era *stationary, const deme_conditions *demes, const int *from, const int *to)
{
    const double *const one = stationary->shares[from[0]];
    const double *const other = stationary->shares[from[1]];
    const double apart = from[0] == from[1] ? 1 - 1 / demes[from[0]].chromosomes : 1;
    const double crosswise = to[0] != to[1] ? one[to[1]] * other[to[0]] : 0;
    return apart * (one[to[0]] * other[to[1]] + crosswise);
}

/* Factorises (1 + shift) I - Q, which is diagonally dominant and so needs no pivoting. */
static void factorise(pair_chain *chain, const era *stationary, const deme_conditions *demes, double shift)
{
    for (int row = 0; row < chain->count; row++) {
        double *const entries = chain->factors[row];
        for (int column = 0; column < chain->count; column++) {
            entries[column] = -transition(stationary, demes, chain->slots[row], chain->slots[column]);
        }
        entries[row] += 1 + shift;
        for (int pivot = 0; pivot < row; pivot++) {
            entries[pivot] /= chain->factors[pivot][pivot];
            for (int column = pivot + 1; column < chain->count; column++) {
                entries[column] -= entries[pivot] * chain->factors[pivot][column];
            }
        }
    }
}

/* Solves for `scale` times the values, in place. Returns the pair with the greatest. */
static int solve(const pair_chain *chain, double scale, double *values)
{
    for (int row = 0; row < chain->count; row++) {
        values[row] *= scale;
        for (int column = 0; column < row; column++) {
            values[row] -= chain->factors[row][column] * values[column];
        }
    }
    int greatest = chain->count - 1;
    for (int row = chain->count - 1; row >= 0; row--) {
        for (int column = row + 1; column < chain->count; column++) {
            values[row] -= chain->factors[row][column] * values[column];
        }
        values[row] /= chain->factors[row][row];
        greatest = values[row] > values[greatest] ? row : greatest;
    }
    return greatest;
}

static coalescence_time time_to_coalesce(pair_chain *chain, const era *stationary,
                                         const deme_conditions *demes, double chance)
{
    double mean_times[MAX_PAIRS] = {0};
    double apart[MAX_PAIRS] = {0};
    for (int pair = 0; pair < chain->count; pair++) {
        mean_times[pair] = 1;
        apart[pair] = 1;
    }
    factorise(chain, stationary, demes, MIN_RATE);
    const int slowest = solve(chain, 1, mean_times);
    coalescence_time found = {INFINITY, {chain->slots[slowest][0], chain->slots[slowest][1]}};
    if (mean_times[slowest] > MAX_GENERATIONS) {
        return found;
    }
    const double step = mean_times[slowest] / STEPS_PER_MEAN_TIME;
    factorise(chain, stationary, demes, 1 / step);
    found.generations = step;
    while (apart[solve(chain, 1 / step, apart)] > chance) {
        found.generations += step;
    }
    return found;
}

coalescence_time coalescence_within(const era *stationary, const deme_conditions *demes, double chance)
{
    pair_chain *const chain = must_allocate(sizeof *chain);
    list_pairs(chain, stationary, demes);
    const coalescence_time found =
        chain->count > 0 ? time_to_coalesce(chain, stationary, demes, chance) : (coalescence_time){0};
    free(chain);
    return found;
}
