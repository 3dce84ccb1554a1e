/* What holds in one deme in one generation, from the spec's numbers and formulas and from its model. */
#pragma once

#include "protocol/kinds/population/spec.h"

typedef struct {
    double chromosomes; /* a whole number */
    double mutation_rate;
    double selection;
    double selection_slope;
    double dominance;
    double inbreeding;
} deme_conditions;

/* Reads the curves of a spec that has its model and generations, and checks all that needs no run. */
bool conditions_resolve(population_spec *spec, failure *why);
void conditions_free(population_spec *spec);

/* The deme must be alive then. Fails for a value out of range. */
bool conditions_at(const population_spec *spec, int deme, int64_t generation, deme_conditions *found,
                   failure *why);

/* The mean number of new mutations in a generation. */
static inline double conditions_births(const population_spec *spec, const deme_conditions *deme)
{
    return deme->mutation_rate * deme->chromosomes * spec->sites.value;
}
