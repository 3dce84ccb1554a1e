/*
 * Roots that have always exchanged migrants have no formula for their joint equilibrium. They start empty
 * some generations before generation 0, with its parameters, and then lack only the mutations that would be
 * older than that.
 *
 * Without selection, the length follows from the coalescent. With it there is no such formula, so the run
 * measures the ages of its mutations, and goes on until the oldest are few. A job with too few mutations for
 * that does so in a trial with more, and then starts again.
 */
#pragma once

#include "protocol/genetics/conditions.h"
#include "protocol/genetics/history.h"
#include "protocol/kinds/population/spec.h"

/* Plans it for a start at equilibrium, and adds to `start_mutations` those that migration keeps alive. */
bool burn_in_resolve(population_spec *spec, failure *why);

/* The era before generation 0, in which only the roots that burn in have slots. */
void burn_in_era(const population_spec *spec, era *found);
