#include "gpu/kinds/relax/ops/report_tasks.h"

static relax_task task_on_field(task_operation operation, solved_field field, void *to, grid_shape range)
{
    relax_task task = task_on(operation, field.level, to, field.solution, NULL);
    task.range = range;
    task.report.walls = *field.walls;
    return task;
}

relax_task task_energy(solved_field field)
{
    return task_on_field(TASK_ENERGY, field, NULL, field.level->shape);
}

relax_task task_wall_flux(solved_field field, int axis, int side)
{
    relax_task task = task_on_field(TASK_WALL_FLUX, field, NULL, shape_of_wall(field.level->shape, axis));
    task.report.axis = axis;
    task.report.side = side;
    return task;
}

relax_task task_region_flux(solved_field field, int role)
{
    relax_task task = task_on_field(TASK_REGION_FLUX, field, NULL, field.level->shape);
    task.report.role = role;
    return task;
}

relax_task task_pack_solution(solved_field field, void *to, int64_t first, int count)
{
    relax_task task = task_on_field(TASK_PACK_SOLUTION, field, to, shape_of(count, 1, 1));
    task.report.first = first;
    return task;
}

relax_task task_pack_flux(solved_field field, void *to, int64_t first, int count, int components)
{
    relax_task task = task_on_field(TASK_PACK_FLUX, field, to, shape_of(count, 1, 1));
    task.report.first = first;
    task.report.components = components;
    return task;
}

relax_task task_remove_film(solved_field field, const void *shares, int axis, int side)
{
    const relax_task task =
        task_on(TASK_REMOVE_FILM, field.level, field.walls->values[axis][side], field.solution, shares);
    return task_on_wall(task, axis, side, 0);
}

relax_task task_probe(solved_field field, double *to, const double *points, int count, bool is_nearest)
{
    relax_task task = task_on_field(TASK_PROBE, field, to, shape_of(count, 1, 1));
    task.other = points;
    task.report.is_nearest = is_nearest;
    return task;
}

relax_task task_draw(solved_field field, uint8_t *pixels, picture_size size, int top, int end,
                     colour_scale scale)
{
    const int width = (int)size.width;
    relax_task task = task_on(TASK_DRAW, field.level, pixels + top * size.width, field.solution, NULL);
    task.range = (grid_shape){{width, end - top, 1}, width};
    task.picture.pixels = (grid_shape){{width, (int)size.height, 1}, width};
    task.picture.top = top;
    task.picture.last_shade = scale.last_shade;

    /* A level field is drawn in the middle colour. */
    task.picture.shades_per_unit =
        scale.highest > scale.lowest ? scale.last_shade / (scale.highest - scale.lowest) : 0;
    task.picture.shade_of_zero =
        scale.last_shade / 2.0 - task.picture.shades_per_unit * (scale.lowest / 2 + scale.highest / 2);
    return task;
}
