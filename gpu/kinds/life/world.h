/* A board on whichever back end runs the job: its memory, and the ways in and out of it. */
#pragma once

#include "gpu/kinds/life/backend.h"
#include "gpu/runtime/simulation.h"
#include "protocol/kinds/life/spec.h"

typedef struct {
    life_board board;
    life_board turned; /* on which a narrow one is advanced; else it has no words */
    const life_backend *backend;
    const life_stepper *stepper;
    bool packed;
    uint64_t *memory[3];
    life_grid band; /* on the host: as many rows as are moved to or from the device at a time */
} life_world;

/* Makes generation 0. Call life_world_destroy afterwards, whether or not it succeeds. */
bool life_world_create(life_world *world, job_run *run);
void life_world_destroy(life_world *world, job_run *run);

/* Each returns the board, in the form that the stepper needs, or that everything else does. */
life_board *life_world_packed(life_world *world);
const life_board *life_world_unpacked(life_world *world);

bool life_world_census(life_world *world, job_run *run, life_census *census);

/* Saves or restores the cells, without the packing and padding that differ between back ends. */
bool life_world_transfer(life_world *world, job_run *run, checkpoint *saved);

/* Is given some rows on the host, from `top` on. Returns false if the run has failed. */
typedef bool life_band_visitor(void *context, const life_grid *band, int64_t top);

/* Visits the rows from `top` up to, but not including, `bottom`. */
bool life_world_visit(life_world *world, job_run *run, int64_t top, int64_t bottom, life_band_visitor *visit,
                      void *context);
