/*
 * The stages of several steps, joined for the fused kernel: who reads what, and how far behind the front each
 * runs. fused.cuh and window.cuh explain the terms.
 */
#pragma once

#include "gpu/kinds/evolve/model/model.h"
#include "gpu/kinds/evolve/nvrtc/summary.h"

enum {
    MAX_FUSED_STAGES = 32,
    MAX_WINDOWS = 96, /* more would not fit in registers */
    NO_WINDOW = -1,
    FROM_MEMORY = -1
};

/* One array's values, from when they are loaded or a stage stores them, until another does. */
typedef struct {
    int array;
    int producer;   /* a stage, or FROM_MEMORY */
    bool is_result; /* it goes to memory */
    int lag;
    int depth;
    int halo[AXES]; /* the cells beyond those stored that must be right */

    /* Over the stages that read it. */
    int reach[AXES];
    bool has_corners;
    int extended_at; /* the first age at which a neighbour within the plane is read, and the last */
    int extended_until;

    /* If it has ghosts at a wall that names the time: the first stage to read them, and its table of g. */
    bool is_timed;
    int timed_stage;
    int time;
} fused_window;

typedef struct {
    const program_summary *summary;
    int step; /* within the pass */
    int lag;
    int halo[AXES];
    int reads[EVOLVE_ARRAYS]; /* each array's window, or NO_WINDOW */
    int writes[EVOLVE_ARRAYS];
} fused_stage;

typedef struct {
    int steps;
    int stream_axis;
    fused_stage stages[MAX_FUSED_STAGES];
    int stage_count;
    fused_window windows[MAX_WINDOWS];
    int window_count;
    int halo[AXES];
    int max_lag;
    int times[EVOLVE_MAX_FIELDS]; /* the tables that a field needs, for each wall that names the time */
} fused_pipeline;

/* `stages` has the summaries of the model's. False if so many steps cannot be fused. */
bool pipeline_build(fused_pipeline *self, const evolve_model *model, const program_summary *stages,
                    int steps);

/* Whether a stage reads neighbours within the plane. */
static inline bool reaches_within_plane(const int reach[AXES], int stream_axis)
{
    return reach[0] > 0 || (stream_axis == 2 && reach[1] > 0);
}

/* The neighbours of its rows are in other warps. */
static inline bool needs_shared_memory(const fused_pipeline *self, const fused_window *held)
{
    return self->stream_axis == 2 && held->reach[1] > 0;
}

/* Of a field, as masks of wall_bit. */
typedef struct {
    unsigned dirichlet;
    unsigned tables;
    unsigned timed;
} wall_masks;

wall_masks wall_masks_of(const evolve_model *model, int field);
