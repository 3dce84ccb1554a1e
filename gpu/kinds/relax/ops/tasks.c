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

static relax_task task_on(task_operation operation, const relax_level *level, void *to, void *from,
                          const void *other)
{
    return (relax_task){operation, .phases = 1,  .range = level->shape, .level = *level,
                        .to = to,  .from = from, .other = other};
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
    relax_task task = task_on(TASK_SUMMARISE, &(relax_level){.shape = shape}, NULL, field, subtracted);
    task.centre = centre;
    return task;
}

relax_task task_dot(grid_shape shape, void *first, const void *second)
{
    return task_on(TASK_DOT, &(relax_level){.shape = shape}, NULL, first, second);
}

relax_task task_unpack(grid_shape shape, void *to, double *values, int64_t first, int count,
                       bool fortran_order)
{
    relax_task task = task_on(TASK_UNPACK, &(relax_level){.shape = shape}, to, values, NULL);
    task.range = shape_of(count, 1, 1);
    task.part.first = first;
    task.part.fortran_order = fortran_order;
    return task;
}

relax_task task_harmonic_faces(const relax_level *level, void *to, void *cell_alphas, int axis)
{
    relax_task task = task_on(TASK_HARMONIC_FACES, level, to, cell_alphas, NULL);
    task.range = shape_of_faces(level->shape, axis);
    task.between.axis = axis;
    return task;
}

relax_task task_fold_wall(const relax_level *level, void *load, const wall_data *walls, int axis, int side)
{
    relax_task task = task_on(TASK_FOLD_WALL, level, load, walls->values[axis][side], NULL);
    task.range = shape_of_wall(level->shape, axis);
    task.wall.axis = axis;
    task.wall.side = side;
    task.wall.spacing = walls->spacing[axis];
    return task;
}

relax_task task_probe(const relax_level *level, double *to, void *solution, const wall_data *walls,
                      const double *points, int count, bool is_nearest)
{
    relax_task task = task_on(TASK_PROBE, level, to, solution, points);
    task.range = shape_of(count, 1, 1);
    task.probes.walls = *walls;
    task.probes.is_nearest = is_nearest;
    return task;
}

relax_task task_draw(grid_shape shape, uint8_t *pixels, picture_size size, int top, int end, void *solution,
                     double lowest, double highest)
{
    const int width = (int)size.width;
    relax_task task =
        task_on(TASK_DRAW, &(relax_level){.shape = shape}, pixels + top * size.width, solution, NULL);
    task.range = (grid_shape){{width, end - top, 1}, width};
    task.picture.pixels = (grid_shape){{width, (int)size.height, 1}, width};
    task.picture.top = top;

    /* A level field is drawn in the middle colour. */
    task.picture.shades_per_unit = highest > lowest ? UINT8_MAX / (highest - lowest) : 0;
    task.picture.shade_of_zero = UINT8_MAX / 2.0 - task.picture.shades_per_unit * (lowest / 2 + highest / 2);
    return task;
}
