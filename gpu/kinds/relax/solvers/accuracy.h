/* How far u may be from the exact solution of the discrete problem. */
#pragma once

#include "gpu/kinds/relax/problem.h"

/* What the coefficients say about errors before anything is solved. */
typedef struct {
    double contrast;           /* of alpha, and what large lambdas add to it */
    double error_per_residual; /* at most; infinite if there is no such bound */
    double load_rounding;      /* the error that rounding the load may have caused */

    /* Where only a small lambda sets u's mean, rounding the fluxes moves it by this share of u's range. */
    double mean_drift;

    /* Rounding the residuals may move the mean by this multiple of the largest of them. */
    double mean_drift_per_residual;
} conditioning;

conditioning conditioning_of(relax_problem *problem);

/* By what factor a step of multigrid, with the cycle that it uses now, may understate the error. */
double understatement_of(const relax_problem *problem, const conditioning *condition);

/* The last three are each a largest error over the cells. */
typedef struct {
    double mean;     /* of u */
    double range;    /* of u */
    double rounding; /* below which the error of a stored u cannot be told */
    double allowed;  /* a run that cannot get within this fails or, given a tolerance, warns */
    double wanted;   /* a run goes on to this, as far as rounding lets it */
} error_limits;

/* They follow the range of the problem's present solution. */
error_limits error_limits_of(relax_problem *problem);

/* With `through`: the error in u that leaves the flux accurate, however little the medium conducts. */
double error_wanted_for_transport(relax_problem *problem, error_limits limits);

/* What to try when rounding keeps multigrid from the allowed error. */
const char *advice_on_rounding(const relax_spec *spec);
