/* Writes a fused kernel: the constants that its headers expect, and its `Pipeline`. */
#pragma once

#include "gpu/kinds/evolve/nvrtc/plan.h"

#include <stdio.h>

/* `first_numbers` has each program's place in the arguments' numbers, by its id. */
void write_fused_kernel(FILE *out, const evolve_model *model, const kernel_choice *choice,
                        const int *first_numbers);
