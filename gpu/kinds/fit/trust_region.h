/* Levenberg-Marquardt steps that maximise a quadratic within the unit cube. */
#pragma once

#include "gpu/kinds/fit/matrix.h"

/* A step s from `place` is predicted to gain gradient . s - s . information . s / 2. */
typedef struct {
    const double *place;
    const double *gradient;
    const matrix *information; /* positive semi-definite */
} quadratic;

typedef struct {
    double move[MAX_PARAMETERS];
    double length;
    double damping;     /* what was added to the diagonal */
    double gain;        /* as predicted */
    bool is_restricted; /* by the radius; else it goes to the quadratic's maximum */
} trial_step;

/* The best step that is no longer than `radius`, to within about a tenth of that. */
trial_step step_within(const quadratic *model, double radius);

/* Of infinite length if the damping is too small for the matrix to be factored. */
trial_step step_with_damping(const quadratic *model, double damping);
