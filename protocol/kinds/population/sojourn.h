/*
 * The equilibrium density of mutations at frequency x, by Wright's diffusion formula:
 *
 *     H(x) / (x (1 - x) H(0)),   where H(x) is the integral from x to 1 of exp(g(x) - g(y)) dy.
 *
 * g may reach 1e15, so H is kept as a factor and an exponent, and only differences of g are ever formed.
 */
#pragma once

#include "protocol/genetics/conditions.h"

enum {
    SOJOURN_MAX_BREAKPOINTS = 3
};

typedef struct {
    deme_conditions deme;
    /* In ascending order, the last being 1. Between two of them, g is a monotone cubic. */
    double breakpoints[SOJOURN_MAX_BREAKPOINTS + 1];
    double whole_factor; /* H(0) is this times exp(whole_exponent) */
    double whole_exponent;
} sojourn;

sojourn sojourn_of(const deme_conditions *deme);

/* The mean number of mutations with so many copies, when theta is 1. It may be infinite. */
double sojourn_class(const sojourn *self, double copies);
