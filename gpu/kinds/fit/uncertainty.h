/*
 * Standard errors, as dadi's Godambe module defines them. With H the negated Hessian of the log-likelihood,
 * on the parameters' own scales, the covariance is H^-1 (Fisher), or H^-1 J H^-1 (Godambe), where J is the
 * mean outer product of the bootstraps' gradients.
 *
 * For expected sites m and data d, H is the sum over cells of d m' m'^T / m^2 - (d / m - 1) m''. The first
 * term is found from first differences of spectra, and is far more accurate than second differences of the
 * likelihood would be. Only the second, which is small, needs a stencil.
 *
 * A free scale is one more parameter. Each spectrum is then scaled to the data's total, which makes that
 * parameter orthogonal to the others, so that it drops out of their errors.
 */
#pragma once

#include "gpu/kinds/fit/evaluator.h"
#include "gpu/kinds/fit/matrix.h"

enum {
    MAX_STENCIL_POINTS = 1 + MAX_PARAMETERS * (MAX_PARAMETERS + 1)
};

/* What a checkpoint keeps, beside the residuals. */
typedef struct {
    double centre[MAX_PARAMETERS]; /* of the stencil: the estimates, unless one side of them is not valid */
    double steps[MAX_PARAMETERS];
    matrix first_term;
    matrix scatter;            /* J */
    parameter_set inseparable; /* those that the spectrum cannot tell apart, or that do not change it */
    bool lacks_points;         /* the model is not valid at all that are needed */
    int points_done;
    double stencil[MAX_STENCIL_POINTS]; /* the sum of (d / m - 1) times the spectrum at each of its points */
} curvature;

typedef struct {
    evaluator *model;
    double *bootstraps; /* over the used cells, a stride of the evaluator's apart; or NULL */
    double *residuals;  /* d / m - 1 at the estimates */
    curvature found;
} uncertainty;

/* Fills a zeroed struct, and reads the bootstraps. Close it whether or not this succeeds. */
bool uncertainty_open(uncertainty *self, evaluator *model);
void uncertainty_close(uncertainty *self);

/* These two are false if the job has failed or must stop. */
bool uncertainty_begin(uncertainty *self, const double *estimates);
bool uncertainty_advance(uncertainty *self, int points);

int uncertainty_points_left(const uncertainty *self);

bool uncertainty_transfer(uncertainty *self, checkpoint *saved);

/* Once no points are left. Where there are no errors, it says why in a warning, and returns false. */
bool uncertainty_errors(const uncertainty *self, double *errors);
