#include "gpu/kinds/evolve/start.h"

#include "gpu/grid/loader.h"
#include "gpu/kinds/evolve/arrays.h"

typedef struct {
    evolve_world *world;
    grid_loader loader;
    value_summary *summary; /* on the device */
} starter;

static phrase phrase_of_place(const grid_box *box, grid_cell cell, int wall)
{
    double at[AXES];
    for (int axis = 0; axis < AXES; axis++) {
        const bool is_across = wall >= 0 && wall / 2 == axis;
        at[axis] = box->origin[axis] + (is_across ? (wall % 2) * box->size[axis]
                                                  : (cell.at[axis] + 0.5) * box_spacing(box, axis));
    }
    phrase place;
    if (box->dimensions == 2) {
        snprintf(place.text, sizeof place.text, " where x = %g and y = %g", at[0], at[1]);
    } else {
        snprintf(place.text, sizeof place.text, " where x = %g, y = %g and z = %g", at[0], at[1], at[2]);
    }
    return place;
}

/* For what a formula gave in the cells, if `wall` is -1, or on that wall. */
static bool check_values(starter *self, const grid_field *given, const void *values, int wall)
{
    evolve_world *const world = self->world;
    const grid_box *const box = &world->model.box;
    const grid_shape shape = shape_of_wall(box->shape, wall >= 0 ? wall / 2 : NO_AXIS);
    value_summary summary;
    bad_value bad = {0};
    world_summarise(world, shape, &(summed_array){values, .scale = 1}, 1, self->summary);
    if (!device_read(world->run->stream, &summary, self->summary, sizeof summary) ||
        (!isfinite(summary.sum) && !array_find_bad_value(world, values, shape, &bad))) {
        return false;
    }
    return !bad.is_found ||
           grid_field_refuse_value(given, bad.value, phrase_of_place(box, bad.cell, wall).text,
                                   &world->run->why);
}

static bool load_pixels(starter *self)
{
    void *const pixels = world_field(self->world, PIXEL_FIELD);
    if (pixels == NULL) {
        return true;
    }
    formula_node pixel = {FORMULA_VARIABLE, .index = VARIABLE_PIXEL};
    const grid_field field = {.given.key = "image",
                              .formula.program = {&pixel, .count = 1, .stack_size = 1},
                              .form = FIELD_FORMULA,
                              .range = evolve_field_at(self->world->spec, 0)->initial.range};
    const bool is_loaded = grid_load_cells(&self->loader, &field, pixels);
    grid_loader_release(&self->loader);
    return is_loaded;
}

static bool start_wall(starter *self, int field, int wall)
{
    evolve_world *const world = self->world;
    const grid_field *const given = evolve_field_at(world->spec, field)->walls[wall / 2][wall % 2].values;
    void *const values = (void *)world->walls[field].of[wall / 2][wall % 2].values;
    if (values == NULL) {
        return given->form == FIELD_ABSENT || grid_check_uniform(&self->loader, given);
    }
    if (given->form == FIELD_ARRAY) {
        return grid_load_wall(&self->loader, given, wall / 2, wall % 2, values);
    }
    world_run_wall(world, field, wall, 0);
    return check_values(self, given, values, wall);
}

static bool start_field(starter *self, int field)
{
    evolve_world *const world = self->world;
    for (int wall = 0; wall < 2 * world->model.box.dimensions; wall++) {
        if (!start_wall(self, field, wall)) {
            return false;
        }
    }
    const grid_field *const initial = &evolve_field_at(world->spec, field)->initial;
    if (initial->form == FIELD_ARRAY) {
        return grid_load_cells(&self->loader, initial, world_field(world, field));
    }
    if (initial->form != FIELD_ABSENT) {
        world_run(world, world->model.fields[field].initial);
    }
    return initial->form != FIELD_FORMULA || check_values(self, initial, world_field(world, field), -1);
}

bool world_start(evolve_world *world)
{
    job_run *const run = world->run;
    starter self = {
        world, {.run = run, .grid = &world->spec->grid}, device_allocate(run->stream, sizeof(value_summary))};
    bool is_started = self.summary != NULL && load_pixels(&self);
    for (int field = 0; field < world->model.field_count && is_started; field++) {
        is_started = start_field(&self, field) && run_keep_going(run);
    }
    device_release(run->stream, self.summary);
    return is_started;
}
