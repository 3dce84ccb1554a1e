/* Makes the tasks that set up a medium. Arrays have the level's shape unless they are of faces or of a wall.
 */
#pragma once

#include "gpu/kinds/relax/ops/task.h"

/* What the reductions hold. */
enum {
    COUNT_OF_CLOSED = 0, /* above 0 if any face of the operator, or all of a cell's, has an alpha of 0 */
    LARGEST_ALPHA = 0,
    NEGATED_MIN_OPEN_ALPHA = 1,

    COUNT_WITH_ROLE = 0
};

/* From the alphas of the cells: those of the faces across an axis, or the cells' resistivities. */
relax_task task_harmonic_faces(const relax_level *level, void *to, void *cell_alphas, int axis);
relax_task task_invert(const relax_level *level, void *to, void *cell_alphas);

relax_task task_survey_faces(const relax_level *level);

/* Gives this role to the cells in which `where` is not 0. */
relax_task task_mark_region(const relax_level *level, void *where, int role);
relax_task task_count_role(const relax_level *level, int role);

/* A face between a free cell and a fixed one gets twice the free cell's alpha; a fixed cell's others get 0.
 */
relax_task task_link_regions(const relax_level *level, void *cell_alphas, int axis);

/* Marks and counts the free cells that have no open face. */
relax_task task_exclude(const relax_level *level);

/*
 * Makes a Dirichlet wall a Robin wall, by lowering its faces' alphas. `film` holds h, and is left holding the
 * share that each face keeps. `spacing` is the cells' width, over any alpha that is part of the coupling.
 */
relax_task task_add_film(const relax_level *level, void *film, int axis, int side, double spacing);

/* Multiplies by 2 pi y an array whose first row is this many cells above the bottom wall. */
relax_task task_weight_by_radius(const relax_level *level, grid_shape shape, void *array, double height);

/* Moves what a wall's data adds to L u into the load. */
relax_task task_fold_wall(const relax_level *level, void *load, const wall_data *walls, int axis, int side);

/* The same for the links to fixed cells, which also add to `lambdas`; and the faces without those links. */
relax_task task_fold_regions(const relax_level *level, void *load, const double *region_values);
relax_task task_close_regions(const relax_level *level, void *to, int axis);

/* Gives fixed cells their region's value, or 0 for NULL, and excluded cells another. */
relax_task task_fill_by_role(const relax_level *level, void *field, const double *region_values,
                             double excluded);
