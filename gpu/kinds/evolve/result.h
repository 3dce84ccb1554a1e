#pragma once

#include "gpu/kinds/evolve/world.h"

/*
 * The job's result, and in `shown` the summary of the field that pictures draw. It leaves the `value` fields
 * up to date. NULL if the job has failed, as it has if a field is not finite.
 */
json_t *evolve_result(evolve_world *world, value_summary *shown);
