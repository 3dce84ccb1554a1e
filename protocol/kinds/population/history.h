/*
 * A Demes model as a run of generations. Generation t is the step from the model's time G - t + 1 to its
 * time G - t, and whatever has start > G - t >= end applies to it.
 */
#pragma once

#include "protocol/kinds/population/spec.h"

/* Rounds the model's times, checks what the run needs of it, and settles `generations`. */
bool history_resolve(population_spec *spec, failure *why);

/* Its index; or -1, with a failure that blames `key`. */
int history_deme_named(const population_spec *spec, const char *name, const char *key, failure *why);

living_demes history_living(const population_spec *spec, int64_t generation);

/* -1 if the deme is not among them. */
int history_slot(const living_demes *living, int deme);

const demes_epoch *history_epoch(const population_spec *spec, int deme, int64_t generation);
double history_size(const population_spec *spec, const demes_epoch *epoch, int64_t generation);

/* Generations in which the same demes draw their parents from the same demes in the same shares. */
typedef struct {
    int64_t last_generation;
    living_demes parents;
    living_demes children;
    bool mixes;                            /* the shares are not simply each deme from itself */
    double shares[MAX_LIVING][MAX_LIVING]; /* [child's slot][parent's slot] */
} era;

/* The era that goes on from a generation. That of generation 0 has held since before the run. */
void history_era(const population_spec *spec, int64_t generation, era *found);
