/*
 * Writes a job's kernels as CUDA text. It is made from the programs alone, which hold only numbers, so none
 * of a user's characters reach the compiler.
 *
 * The kernel `one_program` runs any of the compiled programs, a thread to a cell, and takes
 * program_arguments. The kernel `fused` takes fused_arguments.
 */
#pragma once

#include "gpu/kinds/evolve/nvrtc/plan.h"
#include "gpu/kinds/evolve/nvrtc/shapes.h"
#include "protocol/base/asset.h"

extern const asset EVOLVE_KERNEL_HEADERS[];

typedef struct {
    char *text; /* the caller frees it */
    bool has_program[EVOLVE_MAX_PROGRAMS];
    double numbers[MAX_PASSED_NUMBERS]; /* for the arguments */
} kernel_text;

/* For a choice that is compiled. */
void write_kernels(const evolve_model *model, const kernel_choice *choice, kernel_text *written);
