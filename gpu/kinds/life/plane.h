/*
 * The unbounded plane, as a grid with dead edges that follows the pattern.
 *
 * A pattern grows by at most its rule's range in a generation. So the margin round its bounding box says for
 * how long the grid is as good as the plane, and the box is measured again only then.
 */
#pragma once

#include "gpu/kinds/life/world.h"

/* Makes `safe_generations` at least 1, and moves the grid if its margins have become too narrow or too wide.
 */
bool life_plane_make_room(life_world *world, job_run *run);

/* What files and comparisons take for the grid: the bounding box on the plane, and else all of it. */
bool life_world_extent(life_world *world, job_run *run, life_box *extent);

/* Makes the grid just that. */
bool life_world_crop(life_world *world, job_run *run);
