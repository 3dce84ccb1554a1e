/* What holds in one deme in one generation, from the spec's numbers and formulas and from its model. */
#pragma once

#include "protocol/genetics/model.h"
#include "protocol/job/param.h"

/* The variables of the curves' formulas. Only `dominance` may name s. */
enum {
    VARIABLE_T,
    VARIABLE_S
};

typedef struct {
    double chromosomes; /* a whole number */
    double mutation_rate;
    double selection;
    double selection_slope;
    double dominance;
    double inbreeding;
    const formula *dominance_in_s; /* or NULL. With it, `dominance` is set by conditions_with_effect */
} deme_conditions;

/*
 * Sets the curves of a model whose history is resolved, and checks all that needs no run. `given` are maps of
 * formula_field by deme, which must outlive the model.
 */
bool conditions_resolve(population_model *model, map_field given[CURVES], failure *why);
void conditions_free(population_model *model);

/* The deme must be alive then. Fails for a value out of range. */
bool conditions_at(const population_model *model, int deme, int64_t generation, deme_conditions *found,
                   failure *why);

/* A deme's formula for dominance, if that names s; else NULL. */
const formula *conditions_dominance_in_s(const population_model *model, int deme);

/* The conditions for a mutation that has drawn this s from a DFE. */
deme_conditions conditions_with_effect(deme_conditions deme, double selection);
