/* final.png and animation.gif. Each function returns false if the job has failed or must stop. */
#pragma once

#include "gpu/kinds/evolve/world.h"

typedef struct {
    double lowest;
    double highest;
} value_range;

/* Each draws the shown field, whose values lie in `range`. */
bool write_final_picture(evolve_world *world, value_range range);

/* The animation's colours are known only at the end, so until then its frames wait in a scratch file. */
bool keep_frame(evolve_world *world, value_range range);

/* `range` holds those of all frames. */
bool write_animation(evolve_world *world, value_range range);
