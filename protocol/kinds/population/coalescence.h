/* How long two neutral lineages take to find their common ancestor, in demes that exchange migrants. */
#pragma once

#include "protocol/genetics/conditions.h"
#include "protocol/genetics/history.h"
#include "protocol/kinds/population/spec.h"

typedef struct {
    double generations; /* infinite if over MAX_GENERATIONS */
    int slowest[2];     /* the slots of the pair that takes longest */
} coalescence_time;

/*
 * Numbers the demes, by slot, so that lineages in those of one number are sure to meet. A deme whose own
 * lineages may never meet, as when two unconnected sources feed it, has NO_GROUP.
 */
void coalescence_groups(const era *stationary, int *groups);

/*
 * The time after which any pair of lineages is still waiting to meet with a chance of `chance` at most. A
 * pair stops waiting once it never can meet, or neither lineage has a mutating deme in its past.
 */
coalescence_time coalescence_within(const era *stationary, const deme_conditions *demes, double chance);
