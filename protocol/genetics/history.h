/*
 * A Demes model as a run of generations. Generation t is the step from the model's time G - t + 1 to its
 * time G - t, and whatever has start > G - t >= end applies to it.
 */
#pragma once

#include "protocol/genetics/model.h"

/*
 * Rounds the model's times, checks what the run needs of it, and sets `generations`:
 * as many as `wanted`, or if that is NULL as far back as the model goes. It sorts the migrations by dest,
 * then source, then from the past.
 */
bool history_resolve(population_model *model, const int64_t *wanted, failure *why);
void history_free(population_model *model);

living_demes history_living(const population_model *model, int64_t generation);

/* The deme's index in `living`, or -1. */
int history_slot(const living_demes *living, int deme);

const demes_epoch *history_epoch(const population_model *model, int deme, int64_t generation);

/* Generations in which the same demes draw their parents from the same demes in the same shares. */
typedef struct {
    int64_t last_generation;
    living_demes parents;
    living_demes children;
    bool mixes;                            /* the shares are not simply each deme from itself */
    double shares[MAX_LIVING][MAX_LIVING]; /* [child's slot][parent's slot] */
} era;

/* The era from a generation onwards. That of generation 0 has held since before the run. */
void history_era(const population_model *model, int64_t generation, era *found);
