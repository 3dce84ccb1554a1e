/*
 * Chooses how the GPU takes a job's steps: how many to fuse, and in what tiles. Every choice gives the same
 * bits, so this only estimates times, with the rates of an H100's multiprocessor.
 */
#pragma once

#include "gpu/kinds/evolve/nvrtc/pipeline.h"

/* The fused kernel's constants; see fused.cuh. */
typedef struct {
    fused_pipeline pipeline;
    int width;
    int tile_lanes;
    int tile_rows;
    int halo_x;
    int halo_y;
    int unrolled;
    int resident_blocks; /* that a multiprocessor is to hold, which bounds their registers */
    size_t shared_bytes;
} fusion_plan;

typedef struct {
    const evolve_model *model;
    int processors;
    program_summary stages[EVOLVE_MAX_STAGES];

    bool is_compiled;      /* false if the job is too short for that, or its stages too long */
    bool compiles_results; /* the measures and `value` fields too, since they are recorded often */
    bool compiles_stages;  /* singly, since not nearly all steps are fused */
    bool is_fused;
    fusion_plan fusion;

    double interpreted_seconds; /* for the whole job */
    double compiled_seconds;
    double compiler_seconds;
} evolve_plan;

/*
 * A test may have $GPUSIM_FUSION choose instead: "STEPS,WIDTH,TILE_ROWS", with 0 steps for no fusion. The
 * last is only for a 3-D grid.
 */
void plan_job(evolve_plan *self, const evolve_model *model, int processors);

/* The blocks of one pass. */
typedef struct {
    int tiles[2];
    int band_planes;
    int band_shift;
    int64_t count;
    double cycles; /* in which a warp scheduler issues an iteration's instructions, as often as this */
} fused_blocks;

/* `resident_blocks` is for one multiprocessor. */
fused_blocks plan_blocks(const evolve_plan *self, const fusion_plan *fusion, int resident_blocks);
