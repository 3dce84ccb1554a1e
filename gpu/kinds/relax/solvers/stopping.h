/* When a solve ends. It knows of the solve only the measurements that it is shown. */
#pragma once

#include "gpu/kinds/relax/solvers/accuracy.h"

typedef enum {
    STOP_NOT_YET,
    STOP_OVER_RELAXING, /* and go on with omega 1, since SOR's own noise is all that is left */
    STOP_CONVERGED,
    STOP_STALLED,
    STOP_DIVERGED,
    STOP_AT_LIMIT
} stop_status;

typedef struct {
    relax_method method;
    double omega;
    double decay_iterations; /* as in spec.h */
    double residual;         /* to reach */
    bool floor_counts;       /* as reaching it */
    double diverged_residual;
    uint64_t max_iterations;
} stopping_rule;

/* `error` and its `limits` are 0 where only the residual counts. */
typedef struct {
    double residual;
    double rounding_floor; /* of the residual */
    bool is_moving;        /* as in problem.h */
    double error;
    bool may_plateau; /* multigrid's error may stand still for a while, and then fall again */
    error_limits limits;
} measurement;

/* When a quantity that should fall last did so. */
typedef struct {
    double mark; /* the last value that counted as progress, or a peak since */
    uint64_t marked_at;
    double peak;
} trend;

typedef struct {
    stopping_rule rule;
    bool is_over_relaxing;
    uint64_t settling_until; /* after STOP_OVER_RELAXING */
    trend of_residual;
    trend of_error;
    uint64_t moved_at;
    measurement latest;
    uint64_t latest_at;
    stop_status status;
} stopping;

/* The rule that a spec asks for, given the residuals of u = 0 and of `initial`. */
stopping_rule stopping_rule_of(const relax_spec *spec, double residual_of_zero, double residual_of_initial);

/* Multigrid until the error is small enough, whatever the residual. */
stopping_rule stopping_rule_for_error(void);

/* Judges the first measurement too. */
stopping stopping_begin(stopping_rule rule, uint64_t iteration, measurement first);

stop_status stopping_judge(stopping *self, uint64_t iteration, measurement latest);

bool stopping_is_over(const stopping *self);
bool stopping_residual_is_met(const stopping *self);

/* Whether this residual is too large for the run to converge, even once SOR's own noise is gone. */
bool stopping_residual_is_far(const stopping *self, measurement latest);

uint64_t stopping_next_test(const stopping *self);

/* A guess at the iterations in all: never short of the next test, and exact once the run is over. */
uint64_t stopping_expected_total(const stopping *self);

/* Fails as not_converged, saying what to try, unless the run has converged. */
bool stopping_explain(const stopping *self, const relax_spec *spec, failure *why);
