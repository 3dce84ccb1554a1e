/* A board on whichever back end runs the job: its memory, its layouts, and copies to and from the host. */
#pragma once

#include "gpu/kinds/life/backend.h"
#include "gpu/runtime/simulation.h"
#include "protocol/kinds/life/spec.h"

typedef struct {
    life_board board;
    life_board transposed; /* what a narrow board is advanced on; else its words are NULL */
    const life_backend *backend;
    const life_stepper *stepper;
    bool packed;
    uint64_t *memory[3];
    life_grid band; /* the host's staging buffer for copies to and from the device */
} life_world;

/* Makes generation 0. Call life_world_destroy afterwards, whether or not it succeeds. */
bool life_world_create(life_world *world, job_run *run);
void life_world_destroy(life_world *world, job_run *run);

/* Each converts the board if need be: to the stepper's layout, or to the stored one that all else reads. */
life_board *life_world_packed(life_world *world);
const life_board *life_world_unpacked(life_world *world);

bool life_world_stats(life_world *world, job_run *run, life_stats *stats);

/* Saves or restores the cells, without the packing and padding that differ between back ends. */
bool life_world_transfer(life_world *world, job_run *run, checkpoint *saved);

/* Is given some rows on the host, from `top` on. Returns false if the run has failed. */
typedef bool life_band_visitor(void *context, const life_grid *band, int64_t top);

/* Visits the rows from `top` up to, but not including, `bottom`. */
bool life_world_visit(life_world *world, job_run *run, int64_t top, int64_t bottom, life_band_visitor *visit,
                      void *context);
