/* Launches the fused kernel, in one precision. */
#pragma once

#include "gpu/device/module.h"
#include "gpu/kinds/evolve/cuda/interpreter.h"
#include "gpu/kinds/evolve/nvrtc/plan.h"

typedef struct {
    const evolve_plan *plan;
    evolve_interpreter *interpreter; /* for the walls that name the time */
    module_kernel kernel;
    int64_t blocks;
    fused_arguments arguments;
    bool has_walls; /* the arguments have them */
    real *timed_tables[EVOLVE_MAX_FIELDS][AXES][2];
} fused_pass;

/* Start with {plan, interpreter}. A failure is left in the stream. */
bool IN_PRECISION(fused_pass_open)(fused_pass *self, kernel_module *module);
void IN_PRECISION(fused_pass_close)(fused_pass *self);

/* Takes the plan's steps from the task's, and leaves the fields in COPY_NEXT. */
void IN_PRECISION(fused_pass_run)(fused_pass *self, const program_arguments *common);
