/* Puts a spec's fields into arrays on the device. A function that fails has said why in the run. */
#pragma once

#include "gpu/grid/fill.h"
#include "gpu/runtime/simulation.h"
#include "protocol/grid/spec.h"

/* Start with `run` and `grid`, and zeros. */
typedef struct {
    job_run *run;
    const grid_spec *grid;
    grid_pixels pixels; /* read when a formula first names them */
} grid_loader;

bool grid_load_cells(grid_loader *self, const grid_field *field, void *to);

/* For a field that is not given by cell. */
bool grid_load_faces(grid_loader *self, const grid_field *field, int axis, void *to);

bool grid_load_wall(grid_loader *self, const grid_field *field, int axis, int side, void *to);

/* A formula without variables, such as "1/0", has not been refused yet. This does so without an array. */
bool grid_check_uniform(grid_loader *self, const grid_field *field);

/* FILL_SURFACE, for the region that has this number in `regions` and this formula. */
bool grid_scale_faces_at_surface(grid_loader *self, const grid_field *where, const uint8_t *regions,
                                 int region, int axis, void *faces);

/* The pixels would be read again if they were needed. */
void grid_loader_release(grid_loader *self);
