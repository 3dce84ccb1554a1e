/* Writes the fused kernel: the constants that fused.cuh expects, and its `Pipeline`. */
#pragma once

#include "gpu/kinds/evolve/nvrtc/plan.h"

#include <stdio.h>

/* `first_numbers` has each program's place in the arguments' numbers, by its id. */
void write_fused_kernel(FILE *out, const evolve_plan *plan, const int *first_numbers);
