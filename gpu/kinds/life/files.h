/* The output files that show the grid as it now is. On the plane, it must have been cropped. */
#pragma once

#include "gpu/kinds/life/host_copy.h"

/* Adds rows of '.' and '#' to an output. */
bool life_write_text(life_world *world, job_run *run, int output);

bool life_write_npy(life_world *world, job_run *run);
bool life_write_rle(life_world *world, job_run *run, const life_stats *stats);
