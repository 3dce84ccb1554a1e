/* Kernels that are compiled for a job. The worker keeps the latest, so that jobs with one text share them. */
#pragma once

#include "gpu/device/compiler/compiler.h"
#include "gpu/device/module.h"
#include "gpu/runtime/simulation.h"

static const double TYPICAL_COMPILE_SECONDS = 0.25;

/*
 * Gives a text's module, for a job on a GPU. This is host work, and false means that the job must stop.
 *
 * The module may be NULL, and the job must then get the same result in a slower way. That is so without
 * NVRTC, and, with a warning, if NVRTC fails or runs out of time. It is also so until compiling pays:
 * `seconds_saved` is about what the module would save this job, and is added up over the jobs with this text.
 * For a text that takes longer than is typical, scale it down by as much.
 */
bool run_compile(job_run *run, const kernel_source *wanted, double seconds_saved, kernel_module **module);

/* A text that is itself slow to write, and so is written only if it must be compiled. */
typedef struct {
    kernel_source outline;                    /* stands for it; texts with one outline must be equivalent */
    char *(*write_text)(const void *context); /* to be freed; NULL if the outline is the text */
    const void *context;
} deferred_source;

bool run_compile_deferred(job_run *run, const deferred_source *wanted, double seconds_saved,
                          kernel_module **module);

/* For `destroy`. It waits for the job's stream. The module may be NULL. */
void run_release_module(job_run *run, kernel_module *module);
