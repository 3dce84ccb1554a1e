/* Reads an array of the grid from the device, a band at a time, without its padding. */
#pragma once

#include "gpu/kinds/evolve/world.h"

/* Each returns false if the job has failed or must stop. */
bool array_write(evolve_world *world, const void *array, FILE *file);

typedef struct {
    bool is_found;
    grid_cell cell;
    double value;
} bad_value;

/* Looks for the first value that is not finite. */
bool array_find_bad_value(evolve_world *world, const void *array, grid_shape shape, bad_value *found);
