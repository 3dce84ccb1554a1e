/* Launches a fused kernel, in one precision. */
#pragma once

#include "gpu/device/module.h"
#include "gpu/kinds/evolve/cuda/interpreter.h"
#include "gpu/kinds/evolve/nvrtc/plan.h"

typedef struct {
    const job_outline *job;
    evolve_interpreter *interpreter; /* for the walls that name the time */
    const kernel_choice *choice;
    module_kernel kernel;
    pass_layout layout;
    fused_arguments arguments;
    bool has_walls; /* the arguments have them */

    /* Of the walls that name the time: a table for each time from one step's start to a later one's. */
    real *timed_tables[EVOLVE_MAX_FIELDS][AXES][2];
    uint64_t tables_from;
    uint64_t tables_until;
} fused_pass;

/* Start with {job, interpreter}. A failure is left in the stream. */
bool IN_PRECISION(fused_pass_open)(fused_pass *self, const kernel_choice *choice, kernel_module *module);
void IN_PRECISION(fused_pass_close)(fused_pass *self);

/*
 * Takes steps from the task's, and leaves the fields in COPY_NEXT. They are the layout's, or fewer for a
 * looped kernel.
 */
void IN_PRECISION(fused_pass_run)(fused_pass *self, const program_arguments *common, int steps);
