/* The searches of a fit, one for each start: where they begin, and how they compare. */
#pragma once

#include "gpu/kinds/fit/evaluator.h"

typedef enum {
    SEARCH_ACTIVE,
    SEARCH_ENDED,
    SEARCH_EXHAUSTED, /* it was still climbing at its last iteration */
    SEARCH_MERGED,    /* it met another, which goes on for both */
    SEARCH_INVALID    /* it has found no valid point */
} search_status;

/* All that lasts from one iteration to the next. */
typedef struct {
    double place[MAX_PARAMETERS]; /* see range.h */
    double log_likelihood;        /* -INFINITY until it has one */
    double lost_likelihood;       /* what it had, if its point then failed at a finer level; else -INFINITY */
    double radius;                /* of its trust region */
    double last_gain;
    double checked_likelihood; /* at the last check for a stall */
    parameter_set backwards;   /* those that it differentiates downwards, since upwards was not valid */
    int iterations;            /* at this level of refinement */
    int leader;                /* the search that it is merged with */
    search_status status;
} search;

void search_values(const search *self, const fit_spec *spec, double *values);

/* Puts the first at the given starts, and spreads the others as a Latin hypercube. */
void searches_spread(search *all, const fit_spec *spec);

/* Draws other places for search `index` until the model is valid at one. */
void search_find_valid_place(search *all, int index, const evaluator *model);

/* Lists their indices, the most likely first. */
void searches_rank(const search *all, int count, int *ranked);

/* The most likely of those that are not merged, which is the first if none is valid. */
const search *searches_best(const search *all, int count);

/* Ends the active searches that are too far behind the best, and too slow, to catch up with it. */
void searches_drop_hopeless(search *all, int count);

/* Gives the merged searches their leaders' results. */
void searches_unmerge(search *all, int count);

/* Makes the valid searches active again, for a finer level. Those that ended at one point are merged. */
void searches_restart(search *all, const fit_spec *spec);
