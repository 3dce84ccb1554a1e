/* When a run without `iterations` ends. It knows of the solve only the residuals that it is shown. */
#pragma once

#include "protocol/relax/spec.h"

typedef enum {
    STOP_NOT_YET,
    STOP_OVER_RELAXING, /* and go on with omega 1, since SOR's own noise is all that is left */
    STOP_CONVERGED,
    STOP_STALLED,
    STOP_DIVERGED,
    STOP_AT_LIMIT
} stop_verdict;

typedef struct {
    double residual;
    double rounding_floor;
    bool is_moving; /* as in problem.h */
} residual_test;

typedef struct {
    const relax_spec *spec;
    double target;
    double first; /* the larger of the residuals of 0 and of `initial` */
    bool is_over_relaxing;
    uint64_t settling_until; /* after STOP_OVER_RELAXING */

    double mark; /* the last residual that counted as progress, or a peak since */
    uint64_t marked_at;
    uint64_t moved_at;
    double peak; /* the highest residual so far */
    residual_test latest;
    uint64_t latest_at;
    stop_verdict verdict;
} stopping;

/* Judges iteration 0. */
stopping stopping_begin(const relax_spec *spec, double residual_of_zero, residual_test initial);

stop_verdict stopping_judge(stopping *self, uint64_t iteration, residual_test test);

bool stopping_is_over(const stopping *self);

uint64_t stopping_next_test(const stopping *self);

/* A guess at the iterations in all: never short of the next test, and exact once the run is over. */
uint64_t stopping_expected_total(const stopping *self);

/* Fails as not_converged, saying what to try, unless the run has converged. */
bool stopping_explain(const stopping *self, failure *why);
