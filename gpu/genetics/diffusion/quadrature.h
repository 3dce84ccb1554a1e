/*
 * The mean of a spectrum over a DFE, as a weighted sum of spectra at a few values of s.
 *
 * A spectrum is smooth in log(1 + |s| / s0), with s0 about 1 / M, so it is interpolated between nodes that
 * are even in that. The nodes depend on the demography alone: a fit of the DFE only changes their weights.
 */
#pragma once

#include "protocol/genetics/diffusion/timeline.h"

typedef struct {
    double selection;
    double weight;
    double error_weight; /* the sum with these estimates the error of the interpolation */
} quadrature_term;

typedef struct {
    quadrature_term *terms; /* the caller frees them */
    int count;
    double clipped; /* the share that is kept at -1 */
} dfe_quadrature;

/* Without a DFE it has one term, at 0. After a failure it has none. */
bool quadrature_find(const diffusion_model *model, const timeline *history, int level, dfe_quadrature *found,
                     failure *why);
