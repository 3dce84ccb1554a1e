/*
 * Names that formulas use as they use constants, but whose values are set anew for each point of a search.
 * They are the formulas' variables, and so are the constants that depend on them.
 */
#pragma once

#include "protocol/formula/formula.h"

enum {
    FORMULA_MAX_PARAMETERS = 40
};

/* A bit for each parameter, in their order. */
typedef uint64_t parameter_set;

typedef struct {
    formula definition;
    parameter_set uses;
} dependent_constant;

/* All zeros is a valid set of none. */
typedef struct {
    const char **names; /* the parameters, then `dependents`, then NULL */
    int count;
    dependent_constant *dependents; /* each after those that it names */
    int dependent_count;
} formula_parameters;

/* Those on which a formula over `names` depends, directly or through constants. */
parameter_set formula_parameters_used(const formula_parameters *self, const formula *user);

/* The length of a point, which has a value for each of `names`. */
int formula_point_length(const formula_parameters *self);

/* Fills a point from the parameters' values. Fails if a constant is not finite there. */
bool formula_point_fill(const formula_parameters *self, const double *values, double *point, failure *why);

void formula_parameters_free(formula_parameters *self);
