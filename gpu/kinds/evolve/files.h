/* The files that hold whole fields. Each function returns false if the job has failed or must stop. */
#pragma once

#include "gpu/kinds/evolve/world.h"

/* Writes the header of a .npy output that stacks this many arrays of the grid. */
bool begin_stack(evolve_world *world, int output, int64_t count);

bool add_to_stack(evolve_world *world, int output, int field);

bool write_final_npy(evolve_world *world);
bool write_final_vti(evolve_world *world);
