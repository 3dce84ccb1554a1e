/* Bringing a spec's fields onto the device. A formula's values are checked here. */
#pragma once

#include "gpu/kinds/relax/problem.h"

/* Into an array of the cells. */
bool fields_load_cells(relax_problem *problem, const grid_field *field, void *to);

/* Sets the problem's level, solution, load and walls. */
bool fields_load_all(relax_problem *problem);
