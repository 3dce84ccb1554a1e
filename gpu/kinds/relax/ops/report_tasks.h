/*
 * Makes the tasks that report on a solution. Its fixed cells hold their values and its excluded cells NaN,
 * and the level still has its links to the fixed cells. Fluxes and energy are in units of a cell's volume.
 */
#pragma once

#include "gpu/kinds/relax/ops/task.h"
#include "protocol/formats/picture.h"

/* What the reductions hold. */
enum {
    SUM_OF_ENERGY = 0,
    COUNT_ACROSS_HALF = 1, /* the open links that have u above 1/2 at one end alone */

    SUM_OF_INFLOW = 0
};

typedef struct {
    const relax_level *level;
    void *solution;
    const wall_data *walls;
} solved_field;

relax_task task_energy(solved_field field);

/* What enters the free cells from a wall, or from the cells that have a role. */
relax_task task_wall_flux(solved_field field, int axis, int side);
relax_task task_region_flux(solved_field field, int role);

/* For `count` cells from place `first` on, without padding: u, or this many components of -alpha grad u. */
relax_task task_pack_solution(solved_field field, void *to, int64_t first, int count);
relax_task task_pack_flux(solved_field field, void *to, int64_t first, int count, int components);

/* Replaces a Robin wall's ambient values by u at the wall, given the shares that task_add_film left. */
relax_task task_remove_film(solved_field field, const void *shares, int axis, int side);

/* `points` are triples, in cells from the corner. */
relax_task task_probe(solved_field field, double *to, const double *points, int count, bool is_nearest);

typedef struct {
    double lowest; /* which gets shade 0 */
    double highest;
    int last_shade; /* for that; if it is below 255, that one is for excluded cells */
} colour_scale;

/* The rows from `top` up to `end`, a byte a pixel without padding. */
relax_task task_draw(solved_field field, uint8_t *pixels, picture_size size, int top, int end,
                     colour_scale scale);
