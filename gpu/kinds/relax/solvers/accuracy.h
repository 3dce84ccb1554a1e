/* How far u may be from the exact solution of the discrete problem. */
#pragma once

#include "gpu/kinds/relax/problem.h"

/* What the coefficients say about errors before anything is solved. */
typedef struct {
    double contrast;           /* by which a step of multigrid may understate the error */
    double error_per_residual; /* at most; infinite if there is no such bound */
    double load_rounding;      /* the error that rounding the load may have caused */

    /* Where only a small lambda sets u's mean, rounding the fluxes moves it by this share of u's range. */
    double mean_drift;
} conditioning;

conditioning conditioning_of(relax_problem *problem);

/* Each is a largest error over the cells. */
typedef struct {
    double range;    /* of u */
    double rounding; /* below which the error of a stored u cannot be told */
    double allowed;  /* a run that cannot get within this fails or, given a tolerance, warns */
    double wanted;   /* a run goes on to this, as far as rounding lets it */
} error_limits;

/* They follow the range of the problem's present solution. */
error_limits error_limits_of(relax_problem *problem);

/* Whether the mean of the present solution dwarfs its range. */
bool is_mostly_constant(relax_problem *problem);

/* What to try when rounding keeps multigrid from the allowed error. */
const char *advice_on_rounding(const relax_spec *spec);
