/* The walls of `evolve`: the job's, and those that a field has in their place. */
#pragma once

#include "protocol/kinds/evolve/spec.h"

/* For the job's boundary or a field's. */
bool evolve_check_boundary(const evolve_spec *spec, grid_boundary *boundary, grid_range range, failure *why);

/* Once the grid is known: sets the walls of the box and of every field. */
bool evolve_resolve_walls(evolve_spec *spec, const job_inputs *inputs, failure *why);
