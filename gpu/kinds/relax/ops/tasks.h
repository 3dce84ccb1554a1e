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

    LARGEST_STEP = 0,
    LARGEST_U = 1
};

/* The reductions of task_measure_directions, and the sums in the first two. */
enum {
    WITH_RESIDUAL,
    WITH_ITSELF,
    WITH_EACH_OTHER,

    OF_CORRECTION = 0,
    OF_DIRECTION = 1
};

grid_transfer transfer_between(grid_shape fine, grid_shape coarse);

/* After an odd number of sweeps, the result is in `spare`. */
relax_task task_jacobi(const relax_level *level, void *solution, void *spare, const void *load, int sweeps);

/* In place, colour by colour. */
relax_task task_red_black(const relax_level *level, void *solution, const void *load, int sweeps,
                          bool is_backwards);

/* Forwards, where the coefficients vary. `solution` need not have been cleared. */
relax_task task_red_black_from_zero(const relax_level *level, void *solution, const void *load, int sweeps);

/* load - L solution, and its peaks. `to` may be NULL. */
relax_task task_residual(const relax_level *level, void *to, void *solution, const void *load);

/* By transfer.h. Prolonging gives `solution`, which may be NULL for 0, plus the coarse `correction`. */
relax_task task_restrict(const relax_level *fine, grid_shape coarse, void *to, void *from);
relax_task task_prolong(const relax_level *fine, grid_shape coarse, void *to, void *solution,
                        const void *correction);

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

/* Their products with the residual, and through -L with themselves and with each other. */
relax_task task_measure_directions(const relax_level *level, void *correction, void *direction,
                                   const void *residual);

/* Makes `step` a * step + b * correction, and adds it to the solution. The peaks are over the free cells. */
relax_task task_step(const relax_level *level, void *solution, void *step, double a, const void *correction,
                     double b);
