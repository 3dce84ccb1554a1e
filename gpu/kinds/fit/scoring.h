/*
 * An iteration of Fisher scoring in a trust region, for many searches at once. It takes three batches:
 *
 *   1. The spectrum at each search's point, and beside it on each axis. Their differences give the gradient
 * of the Poisson likelihood, and its expected curvature too.
 *   2. The step that this quadratic recommends.
 *   3. Only where that gained much less or more than predicted, two more. One is shorter or longer. The other
 * is bent back to the floor of a curved valley, along which demographic parameters trade off.
 *
 * A search moves to the best of its trials. What it does depends on no other search.
 */
#pragma once

#include "gpu/kinds/fit/search.h"

typedef struct {
    evaluator *model;
    struct iteration *iterations; /* the spec's `searches_at_once` */
    int count;
    double saturated_likelihood; /* of a model that equals the data */
} scoring;

bool scoring_open(scoring *self, evaluator *model);
void scoring_close(scoring *self);

/* Adds an active search to the next iteration. */
void scoring_add(scoring *self, search *active);

/* Advances those that were added. False if the job has failed or must stop. */
bool scoring_iterate(scoring *self);
