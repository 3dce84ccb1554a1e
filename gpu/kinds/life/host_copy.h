/* A world's cells on their way to the host or back, a band of rows at a time. */
#pragma once

#include "gpu/kinds/life/world.h"

/* Saves or restores a world, without the packing and padding that differ between back ends. */
bool life_world_transfer(life_world *world, job_run *run, checkpoint *saved);

/* Is given some rows on the host, from `top` on. Returns false if the run has failed. */
typedef bool life_band_visitor(void *context, const life_grid *band, int64_t top);

/* Visits the rows from `top` up to, but not including, `bottom`. */
bool life_world_visit(life_world *world, job_run *run, int64_t top, int64_t bottom, life_band_visitor *visit,
                      void *context);
