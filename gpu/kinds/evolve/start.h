#pragma once

#include "gpu/kinds/evolve/world.h"

/* Gives a new world its first values and those of its walls, and refuses any that is not finite. */
bool world_start(evolve_world *world);
