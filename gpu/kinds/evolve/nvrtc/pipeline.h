/*
 * The stages of several steps, joined for a fused kernel: who reads what, and how far behind the front each
 * runs. tile.cuh, streamed.cuh and window.cuh explain the terms.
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
    bool is_fixed;  /* no step changes it */
    int lag;
    int depth;
    int halo[AXES]; /* the cells beyond those stored that must be right */

    /* Over the stages that read it. */
    int reach[AXES];
    bool has_corners;
    int last_reader;
    int first_to_extend; /* the first of them that reads a neighbour within the plane */
    int extended_at;     /* the first age at which a neighbour within the plane is read, and the last */
    int extended_until;

    /* If it has ghosts at a wall that names the time: the first stage to read them, and its table of g,
     * counting from that for the first step's start. */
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
} fused_pipeline;

/* `stages` has the summaries of the model's. False if so many steps cannot be fused. */
bool pipeline_build(fused_pipeline *self, const evolve_model *model, const program_summary *stages, int steps,
                    int stream_axis);

/* Whether a stage reads neighbours within the plane. */
static inline bool reaches_within_plane(const int reach[AXES], int stream_axis)
{
    return reach[0] > 0 || (stream_axis == 2 && reach[1] > 0);
}

/* To the rows of other threads, which come through shared memory. */
static inline int reach_across_rows(const fused_pipeline *self, const fused_window *held)
{
    return self->stream_axis == 2 ? held->reach[1] : 0;
}

/* In a looped kernel: before a stage, or FROM_MEMORY for once as it is loaded. */
static inline int extended_before(const fused_window *held)
{
    return held->is_fixed ? FROM_MEMORY : held->first_to_extend;
}

/* The tables of g that a step needs, for each wall that names the time: 2 if it has stages halfway. */
int times_a_step(const evolve_model *model);

/* Of a field, as masks of wall_bit. */
typedef struct {
    unsigned dirichlet;
    unsigned tables;
    unsigned timed;
} wall_masks;

wall_masks wall_masks_of(const evolve_model *model, int field);
