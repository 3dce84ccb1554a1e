/* Makes the solvers' tasks. Arrays have the level's shape unless said otherwise. */
#pragma once

#include "gpu/kinds/relax/ops/task.h"

enum {
    MAX_TASK_SWEEPS = 1 << 24
};

/* What the reductions hold. */
enum {
    LARGEST_RESIDUAL = 0,
    LARGEST_DIAGONAL_TERM = 1,

    SUM_OF_VALUES = 0,
    SUM_OF_SQUARES = 1,
    HIGHEST_VALUE = 0,
    NEGATED_LOWEST_VALUE = 1,

    SUM_OF_OTHER_TIMES_RESPONSE = 0,

    SUM_OF_U_TIMES_OTHER = 0,
    SUM_OF_U_TIMES_RESPONSE = 1,
    LARGEST_U = 0
};

grid_transfer transfer_between(grid_shape fine, grid_shape coarse);

/* After an odd number of sweeps, the result is in `spare`. */
relax_task task_jacobi(const relax_level *level, void *solution, void *spare, const void *load, int sweeps);

/* In place, colour by colour. */
relax_task task_red_black(const relax_level *level, void *solution, const void *load, int sweeps,
                          bool is_backwards);

/* load - L solution, and its peaks. `to` may be NULL. */
relax_task task_residual(const relax_level *level, void *to, void *solution, const void *load);

/* By transfer.h. Prolonging gives `solution`, which may be NULL for 0, plus the coarse `correction`. */
relax_task task_restrict(const relax_level *fine, grid_shape coarse, void *to, void *from);
relax_task task_prolong(const relax_level *fine, grid_shape coarse, void *to, void *solution,
                        const void *correction);

/* A task_residual and its task_restrict in one pass, on a uniform level that halves no odd side. */
relax_task task_restrict_residual(const relax_level *fine, grid_shape coarse, void *to, void *solution,
                                  const void *load);

/* By blocks.h: the blocks' residuals, or with no `solution` their lambdas; and their faces' alphas. */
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

/* Sums `field` - `subtracted`, which may be NULL. Squares are taken about `centre`. */
relax_task task_summarise(grid_shape shape, void *field, const void *subtracted, double centre);

/* The same for the cells whose role is at most `last_role`, each weighted by its volume. */
relax_task task_summarise_cells(const relax_level *level, void *field, const void *subtracted, double centre,
                                int last_role);

/* The response to u is -L u. One task sums it against `other`; the other stores it and sums u. */
relax_task task_couple(const relax_level *level, void *u, const void *other);
relax_task task_measure_direction(const relax_level *level, void *response, void *u, const void *other);
