/*
 * A deme's mutations at equilibrium, as bins of classes (numbers of copies). A deme may have two billion
 * classes, so a bin spans as many as a straight line describes to within 1e-4.
 */
#pragma once

#include "protocol/population/conditions.h"

typedef struct {
    double mean; /* number of mutations */
    int32_t first_class;
    int32_t classes;
    double tilt;
    int first_effect; /* with a DFE: the bins of it from which these mutations have their s */
    int last_effect;
} class_bin;

typedef void class_visitor(void *context, const class_bin *bin);

void equilibrium_visit(const population_spec *spec, const deme_conditions *deme, class_visitor *visit,
                       void *context);

/* The mean number of mutations, quickly and to within a few percent. It may be infinite. */
double equilibrium_estimate(const population_spec *spec, const deme_conditions *deme);
