#include "gpu/kinds/relax/ops/medium_tasks.h"

static relax_task task_on_faces(task_operation operation, const relax_level *level, void *to, void *from,
                                int axis)
{
    relax_task task = task_on(operation, level, to, from, NULL);
    task.range = shape_of_faces(level->shape, axis);
    task.wall.axis = axis;
    return task;
}

relax_task task_harmonic_faces(const relax_level *level, void *to, void *cell_alphas, int axis)
{
    return task_on_faces(TASK_HARMONIC_FACES, level, to, cell_alphas, axis);
}

relax_task task_invert(const relax_level *level, void *to, void *cell_alphas)
{
    return task_on(TASK_INVERT, level, to, cell_alphas, NULL);
}

relax_task task_survey_faces(const relax_level *level)
{
    return task_on(TASK_SURVEY_FACES, level, NULL, NULL, NULL);
}

relax_task task_mark_region(const relax_level *level, void *where, int role)
{
    relax_task task = task_on(TASK_MARK_REGION, level, NULL, where, NULL);
    task.role = role;
    return task;
}

relax_task task_count_role(const relax_level *level, int role)
{
    relax_task task = task_on(TASK_COUNT_ROLE, level, NULL, NULL, NULL);
    task.role = role;
    return task;
}

relax_task task_link_regions(const relax_level *level, void *cell_alphas, int axis)
{
    return task_on_faces(TASK_LINK_REGIONS, level, level->alphas[axis], cell_alphas, axis);
}

relax_task task_exclude(const relax_level *level)
{
    return task_on(TASK_EXCLUDE, level, NULL, NULL, NULL);
}

relax_task task_add_film(const relax_level *level, void *film, int axis, int side, double spacing)
{
    return task_on_wall(task_on(TASK_ADD_FILM, level, film, NULL, NULL), axis, side, spacing);
}

relax_task task_weight_by_radius(const relax_level *level, grid_shape shape, void *array, double height)
{
    relax_task task = task_on(TASK_WEIGHT_BY_RADIUS, level, array, NULL, NULL);
    task.range = shape;
    task.factor = height;
    return task;
}

relax_task task_fold_wall(const relax_level *level, void *load, const wall_data *walls, int axis, int side)
{
    return task_on_wall(task_on(TASK_FOLD_WALL, level, load, walls->values[axis][side], NULL), axis, side,
                        walls->spacing[axis]);
}

relax_task task_fold_regions(const relax_level *level, void *load, const double *region_values)
{
    return task_on(TASK_FOLD_REGIONS, level, load, NULL, region_values);
}

relax_task task_close_regions(const relax_level *level, void *to, int axis)
{
    return task_on_faces(TASK_CLOSE_REGIONS, level, to, NULL, axis);
}

relax_task task_fill_by_role(const relax_level *level, void *field, const double *region_values,
                             double excluded)
{
    relax_task task = task_on(TASK_FILL_BY_ROLE, level, field, NULL, region_values);
    task.factor = excluded;
    return task;
}
