/*
 * Chooses how the GPU takes a job's steps: which kernel, with how many steps to a pass, and in what tiles.
 * Every choice gives the same bits.
 */
#pragma once

#include "gpu/kinds/evolve/nvrtc/fusion.h"

/* Against the compiler's time, since a kernel is kept and users share the GPU. */
static const double GPU_TIME_WEIGHT = 2;

/* What one text has. */
typedef struct {
    bool is_compiled;      /* false if the job is too short for that, or its stages too long */
    bool compiles_results; /* the measures and `value` fields too, since they are recorded often */
    bool compiles_stages;  /* singly, since not nearly all steps are fused */
    bool is_fused;
    fused_pipeline pipeline;
    fusion_shape shape;

    double seconds; /* of the job's steps */
    double compiler_seconds;
} kernel_choice;

typedef struct {
    job_outline job;
    double interpreted_seconds;
    kernel_choice fastest;  /* once it is compiled */
    kernel_choice cheapest; /* for this job alone, counting the compiler's time */
} evolve_plan;

/*
 * A test may choose instead, by `imposed`: "STEPS,WIDTH,TILE_ROWS,TILE_LANES,HEIGHT", of which the first two
 * are needed. 0 steps are no fusion, and a height asks for the looped kernel. It is NULL otherwise.
 */
void plan_job(evolve_plan *self, const evolve_model *model, int processors, const char *imposed);

/* For a kernel of which a multiprocessor turns out to hold so many blocks. */
pass_layout plan_passes(const job_outline *job, const kernel_choice *choice, int resident_blocks);
