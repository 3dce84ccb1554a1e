/* One point of a batch: from its values to the components that it needs, and from those to its spectrum. */
#pragma once

#include "gpu/genetics/diffusion/component.h"
#include "gpu/genetics/diffusion/quadrature.h"

typedef struct {
    const double *values; /* of the job's `parameters`, in their order */
    int level;            /* of refinement, from 0 to MAX_LEVEL */
    double *cells; /* the caller's, for the spectrum: unfolded, with both corners 0 and the rest above */

    /* Set by the solver, like the cells. With a failure, the model is not valid here or cannot be solved. */
    failure why;
    double theta;     /* 1 without `sites` and `mutation_rate` */
    double error;     /* an estimate of the largest relative error of a cell with 1e-5 of the total */
    double tolerance; /* what that must be within, for the demes that the model has at once */
    double clipped;   /* the share of a DFE that is kept at -1 */
} spectrum_point;

typedef struct {
    diffusion_instance instance;
    timeline history;
    dfe_quadrature quadrature;
    spectrum_component **components; /* for each of its terms */
} point_model;

/* Fills a zeroed model, but for the components. If the point fails, the quadrature has no terms. */
void point_prepare(point_model *prepared, spectrum_point *point, const diffusion_model *model);
void point_model_free(point_model *prepared);

/* Once its components are solved. `errors` is room for a spectrum. */
void point_finish(const point_model *prepared, spectrum_point *point, double *errors);
