/* Makes each kind of task. Arrays have the level's shape unless said otherwise. */
#pragma once

#include "gpu/kinds/relax/ops/task.h"
#include "protocol/formats/picture.h"

enum {
    MAX_TASK_SWEEPS = 1 << 24
};

/* What the tallies hold. */
enum {
    SUM_OF_RESIDUALS = 0,
    SUM_OF_RESIDUALS_TIMES_U = 1,
    LARGEST_RESIDUAL = 0,
    LARGEST_DIAGONAL_TERM = 1,

    SUM_OF_VALUES = 0,
    SUM_OF_SQUARES = 1,
    HIGHEST_VALUE = 0,
    NEGATED_LOWEST_VALUE = 1,

    SUM_OF_PRODUCTS = 0
};

grid_transfer transfer_between(grid_shape fine, grid_shape coarse);

/* After an odd number of sweeps, the result is in `spare`. */
relax_task task_jacobi(const relax_level *level, void *solution, void *spare, const void *load, int sweeps);

/* In place, colour by colour. */
relax_task task_red_black(const relax_level *level, void *solution, const void *load, int sweeps,
                          bool is_backwards);

/* load - L solution, tallied. `load` and `to` may be NULL. */
relax_task task_residual(const relax_level *level, void *to, void *solution, const void *load);

/* By transfer.h. Prolonging gives `solution`, which may be NULL for 0, plus the coarse `correction`. */
relax_task task_restrict(const relax_level *fine, grid_shape coarse, void *to, void *from);
relax_task task_prolong(const relax_level *fine, grid_shape coarse, void *to, void *solution,
                        const void *correction);

/* By aggregate.h: the blocks' residuals, or with no `solution` their lambdas; and their faces' alphas. */
relax_task task_aggregate(const relax_level *fine, grid_shape coarse, void *to, void *solution,
                          const void *load);
relax_task task_block_faces(const relax_level *fine, grid_shape coarse, void *to, int axis);

/* Gives each cell's `solution` plus its block's `correction`. */
relax_task task_spread(const relax_level *fine, grid_shape coarse, void *to, void *solution,
                       const void *correction);

/* a * first + b * second, and `constant`. Either array may be NULL, or be `to`. */
relax_task task_combine(grid_shape shape, void *to, double a, void *first, double b, const void *second,
                        double constant);

/* `field`, which may be NULL for 0, plus a multiple of the magnitude of L's diagonal. */
relax_task task_add_diagonal(const relax_level *level, void *to, void *field, double factor);

/* `field` plus noise from -`amplitude` to `amplitude`, which depends only on the cell. */
relax_task task_add_noise(grid_shape shape, void *to, void *field, double amplitude);

/* Flips a low bit of half the values, always the same half, as if they had been rounded differently. */
relax_task task_flip_low_bits(grid_shape shape, void *field);

/* Tallies `field` - `subtracted`, which may be NULL. Squares are taken about `centre`. */
relax_task task_summarise(grid_shape shape, void *field, const void *subtracted, double centre);
relax_task task_dot(grid_shape shape, void *first, const void *second);

/* Puts `count` doubles of a file, from its place `first` on, where they belong in an array. */
relax_task task_unpack(grid_shape shape, void *to, double *values, int64_t first, int count,
                       bool fortran_order);

/* The alphas of the faces across an axis, from those of the cells. */
relax_task task_harmonic_faces(const relax_level *level, void *to, void *cell_alphas, int axis);

/* Moves what a wall's data adds to L u into the load. */
relax_task task_fold_wall(const relax_level *level, void *load, const wall_data *walls, int axis, int side);

/* `points` are triples, in cells from the corner. */
relax_task task_probe(const relax_level *level, double *to, void *solution, const wall_data *walls,
                      const double *points, int count, bool is_nearest);

/* The rows from `top` up to `end`, a byte a pixel without padding: 0 for `lowest`, and 255 for `highest`. */
relax_task task_draw(grid_shape shape, uint8_t *pixels, picture_size size, int top, int end, void *solution,
                     double lowest, double highest);
