/* Smooth distributions are tabulated as bins, within each of which the density is a straight line. */
#pragma once

#include "protocol/base/portable.h"
#include "protocol/genetics/bounds.h"

#include <math.h>

/* From -1 to 1: how much denser a bin's far end is than its middle. */
PORTABLE double ramp_tilt(double near_density, double far_density)
{
    const double sum = near_density + far_density;
    return sum > 0 ? fmin(fmax((far_density - near_density) / sum, -1.0), 1.0) : 0;
}

/* Strictly between 0 and 1. */
PORTABLE double uniform_of(uint32_t word)
{
    return (word + 0.5) * 0x1p-32;
}

/* A position from 0 to 1 within a bin, by inverting its distribution function. */
PORTABLE double ramp_draw(double tilt, uint32_t word)
{
    const double uniform = uniform_of(word);
    const double near = 1 - tilt;
    return 2 * uniform / (near + sqrt(near * near + 4 * tilt * uniform));
}

/* Part of a distribution of fitness effects: selection coefficients from `near` zero to `far` from it. */
typedef struct {
    double near;
    double far;
    double tilt;
    double cumulative; /* the probability of this bin and those before it */
} dfe_bin;

/* A coefficient from the bins `first` to `last`. */
PORTABLE double dfe_draw(const dfe_bin *bins, int first, int last, uint32_t bin_word, uint32_t place_word)
{
    const double below = first > 0 ? bins[first - 1].cumulative : 0;
    const double target = below + uniform_of(bin_word) * (bins[last].cumulative - below);
    while (first < last) {
        const int middle = (first + last) / 2;
        if (target < bins[middle].cumulative) {
            last = middle;
        } else {
            first = middle + 1;
        }
    }
    const dfe_bin bin = bins[first];
    return bin.near + (bin.far - bin.near) * ramp_draw(bin.tilt, place_word);
}

/* Over part of a distribution's range, a mutation's h is intercept + slope * s. */
typedef struct __attribute__((aligned(16))) {
    double intercept;
    double slope;
} dominance_line;
