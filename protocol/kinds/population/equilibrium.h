/*
 * A deme's mutations at equilibrium, as bins of classes (numbers of copies). A deme may have two billion
 * classes, so a bin spans as many as a straight line describes to within 1e-4.
 */
#pragma once

#include "protocol/genetics/conditions.h"
#include "protocol/kinds/population/spec.h"

typedef struct {
    double mean; /* number of mutations */
    int32_t first_class;
    int32_t classes;
    double tilt;
    int first_effect; /* with a DFE: the bins of it from which these mutations have their s */
    int last_effect;
} class_bin;

typedef void class_visitor(void *context, const class_bin *bin);

/* Neighbouring bins of the DFE, from `first` up to but not including `end`, which share a table. */
typedef struct {
    int first;
    int end;
    double share;
    double selection; /* their mean */
} effect_group;

/* Returns their number, and a list to free. Without a DFE there is one. */
int equilibrium_groups(const population_spec *spec, const deme_conditions *deme, effect_group **groups);

void equilibrium_visit(const population_spec *spec, deme_conditions deme, effect_group group,
                       class_visitor *visit, void *context);

/* The mean number of mutations, quickly and to within a few percent. It may be infinite. */
double equilibrium_estimate(const population_spec *spec, const deme_conditions *deme);
