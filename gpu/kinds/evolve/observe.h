/* Looks at the fields between steps: their summaries and the measures, and whether they are still finite. */
#pragma once

#include "gpu/kinds/evolve/world.h"

/* An observation is a value_summary for each field, and then for each measure. */
static inline int observation_length(const evolve_world *world)
{
    return world->model.field_count + world->model.measure_count;
}

/* Into the device's memory, without waiting. It leaves the `value` fields up to date. */
void world_observe(evolve_world *world, value_summary *observation);

/* Waits for the device, and fails the job as diverged if a step has found a field that is not finite. */
bool world_check_steps(evolve_world *world);

/* The same for the fields as they are, given their observation on the host. */
bool world_check_fields(evolve_world *world, const value_summary *observation);

/* Rounding cannot take it out of the field's range. */
double mean_of(const evolve_world *world, const value_summary *field);

/* After this many steps. After the last it is `time` as the spec gave it. */
double world_time(const evolve_world *world, uint64_t steps);
