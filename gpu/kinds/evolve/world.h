/* The fields of a running `evolve` job on its device, and the steps that change them. */
#pragma once

#include "gpu/kinds/evolve/backend.h"
#include "gpu/kinds/evolve/reports/reporter.h"
#include "gpu/runtime/simulation.h"
#include "protocol/kinds/evolve/spec.h"

typedef struct {
    job_run *run;
    const evolve_spec *spec;
    evolve_model model;

    const evolve_backend *backend;
    void *stepper; /* what it opened */
    const evolve_reporter *reporter;

    evolve_task task;                      /* its `step` is how far the fields are */
    evolve_walls walls[EVOLVE_MAX_FIELDS]; /* the host's copy of the task's */
    void *allocations[EVOLVE_ARRAYS];      /* that hold the arrays, in no order */
    value_summary *chunk_summaries;
    int *chunks_done;

    /* For each program and axis, a bit for each field whose walls name the time, and which it reads across.
     */
    uint16_t timed_walls[EVOLVE_MAX_PROGRAMS][AXES];
} evolve_world;

/* Starts with zeros, and leaves the fields and the walls' values at 0. Destroy it even after a failure. */
bool world_create(evolve_world *world, job_run *run);
void world_destroy(evolve_world *world);

static inline void *world_field(const evolve_world *world, int field)
{
    return world->task.arrays[array_of(field, COPY_NOW)];
}

/* Runs a program on every cell. */
void world_run(evolve_world *world, const evolve_program *program);

/* Fills in a wall's values by its program. */
void world_run_wall(evolve_world *world, int field, int wall, double time_in_step);

/* Brings those of a field's walls across an axis that name the time up to date. */
void world_update_walls(evolve_world *world, int field, int axis, double time_in_step);

/* Steps are quickest in multiples of this. */
uint64_t world_steps_per_pass(const evolve_world *world);

void world_advance(evolve_world *world, uint64_t steps);

/* Works out the `value` fields from the others, which a step leaves undone. */
void world_update_values(evolve_world *world);

/* Lists the arrays that hold nothing between steps, and returns how many. A job with measures has one at
 * least. */
int world_spare_arrays(const evolve_world *world, void *spare[EVOLVE_ARRAYS]);

/* Works out a measure in every cell. */
void world_measure(evolve_world *world, int measure, void *values);

/* Into the device's memory, without waiting. */
void world_summarise(evolve_world *world, grid_shape shape, const summed_array *arrays, int count,
                     value_summary *summaries);
