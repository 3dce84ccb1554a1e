/* How long two neutral lineages take to find their common ancestor, in demes that exchange migrants. */
#pragma once

#include "protocol/population/conditions.h"
#include "protocol/population/history.h"

typedef struct {
    double generations; /* infinite if over MOST_GENERATIONS, or if some pair never meets */
    int slowest[2];     /* the slots of the pair that takes longest */
} coalescence_time;

/*
 * The time after which any pair of lineages in one group of demes is still apart with a chance of `chance`
 * at most. A pair counts as met once neither has a mutating deme in its past. The arrays are by slot.
 */
coalescence_time coalescence_within(const era *always, const deme_conditions *demes, const int *groups,
                                    double chance);
