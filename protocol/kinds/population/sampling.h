/* The samples of `population`: the generation of each, and its size against its deme's. */
#pragma once

#include "protocol/kinds/population/spec.h"

/* Before the model's times are rounded: reads the key, and gives each axis's time in whole generations. */
bool sampling_read(population_spec *spec, formula_scope scope, double times[MAX_LIVING], failure *why);

/* Once the history and the conditions are resolved. */
bool sampling_resolve(population_spec *spec, const double times[MAX_LIVING], failure *why);

/* Of the device, beside the pool's. */
double sampling_bytes(const population_spec *spec);
