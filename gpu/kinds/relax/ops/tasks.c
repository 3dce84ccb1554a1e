#include "gpu/kinds/relax/ops/tasks.h"

grid_transfer transfer_between(grid_shape fine, grid_shape coarse)
{
    grid_transfer transfer = {.coarse = coarse};
    for (int axis = 0; axis < AXES; axis++) {
        transfer.per_fine_cell[axis] = 1.0 / fine.cells[axis];
        transfer.coarse_per_fine[axis] = (double)coarse.cells[axis] / fine.cells[axis];
    }
    return transfer;
}

static relax_task task_between(task_operation operation, const relax_level *fine, grid_shape coarse, void *to,
                               void *from, const void *other)
{
    relax_task task = task_on(operation, fine, to, from, other);
    task.between.transfer = transfer_between(fine->shape, coarse);
    return task;
}

relax_task task_jacobi(const relax_level *level, void *solution, void *spare, const void *load, int sweeps)
{
    relax_task task = task_on(TASK_JACOBI, level, spare, solution, load);
    task.phases = sweeps;
    return task;
}

relax_task task_red_black(const relax_level *level, void *solution, const void *load, int sweeps,
                          bool is_backwards)
{
    relax_task task = task_on(TASK_RED_BLACK, level, solution, NULL, load);
    task.phases = sweeps * level_colours(level);
    task.is_backwards = is_backwards;
    return task;
}

relax_task task_red_black_from_zero(const relax_level *level, void *solution, const void *load, int sweeps)
{
    relax_task task = task_red_black(level, solution, load, sweeps, false);
    task.starts_from_zero = true;
    return task;
}

relax_task task_residual(const relax_level *level, void *to, void *solution, const void *load)
{
    return task_on(TASK_RESIDUAL, level, to, solution, load);
}

relax_task task_restrict(const relax_level *fine, grid_shape coarse, void *to, void *from)
{
    relax_task task = task_between(TASK_RESTRICT, fine, coarse, to, from, NULL);
    task.range = coarse;
    return task;
}

relax_task task_prolong(const relax_level *fine, grid_shape coarse, void *to, void *solution,
                        const void *correction)
{
    return task_between(TASK_PROLONG, fine, coarse, to, solution, correction);
}

relax_task task_aggregate(const relax_level *fine, grid_shape coarse, void *to, void *solution,
                          const void *load)
{
    relax_task task = task_between(TASK_AGGREGATE, fine, coarse, to, solution, load);
    task.range = coarse;
    return task;
}

relax_task task_block_faces(const relax_level *fine, grid_shape coarse, void *to, int axis)
{
    relax_task task = task_between(TASK_BLOCK_FACES, fine, coarse, to, NULL, NULL);
    task.range = shape_of_faces(coarse, axis);
    task.between.axis = axis;
    return task;
}

relax_task task_spread(const relax_level *fine, grid_shape coarse, void *to, void *solution,
                       const void *correction)
{
    return task_between(TASK_SPREAD, fine, coarse, to, solution, correction);
}

relax_task task_combine(grid_shape shape, void *to, double a, void *first, double b, const void *second,
                        double constant)
{
    relax_task task = task_on(TASK_COMBINE, &(relax_level){.shape = shape}, to, first, second);
    task.weights.of_from = a;
    task.weights.of_other = b;
    task.weights.constant = constant;
    return task;
}

relax_task task_add_diagonal(const relax_level *level, void *to, void *field, double factor)
{
    relax_task task = task_on(TASK_ADD_DIAGONAL, level, to, field, NULL);
    task.factor = factor;
    return task;
}

relax_task task_add_noise(grid_shape shape, void *to, void *field, double amplitude)
{
    relax_task task = task_on(TASK_ADD_NOISE, &(relax_level){.shape = shape}, to, field, NULL);
    task.factor = amplitude;
    return task;
}

relax_task task_flip_low_bits(grid_shape shape, void *field)
{
    return task_on(TASK_FLIP_LOW_BITS, &(relax_level){.shape = shape}, field, NULL, NULL);
}

relax_task task_summarise(grid_shape shape, void *field, const void *subtracted, double centre)
{
    return task_summarise_cells(&(relax_level){.shape = shape, .circumference = 1}, field, subtracted, centre,
                                ROLE_FREE);
}

relax_task task_summarise_cells(const relax_level *level, void *field, const void *subtracted, double centre,
                                int last_role)
{
    relax_task task = task_on(TASK_SUMMARISE, level, NULL, field, subtracted);
    task.summary.centre = centre;
    task.summary.last_role = last_role;
    return task;
}

relax_task task_measure_directions(const relax_level *level, void *correction, void *direction,
                                   const void *residual)
{
    return task_on(TASK_MEASURE_DIRECTIONS, level, direction, correction, residual);
}

relax_task task_step(const relax_level *level, void *solution, void *step, double a, const void *correction,
                     double b)
{
    relax_task task = task_on(TASK_STEP, level, solution, step, correction);
    task.weights.of_from = a;
    task.weights.of_other = b;
    return task;
}
