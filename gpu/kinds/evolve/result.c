#include "gpu/kinds/evolve/result.h"

#include "gpu/kinds/evolve/observe.h"
#include "gpu/runtime/result_numbers.h"
#include "protocol/kinds/evolve/traits.h"

#include <float.h>

typedef struct {
    value_summary summaries[MAX_SUMMED_ARRAYS];
    double deviations[EVOLVE_MAX_FIELDS];
} final_statistics;

/* A second pass, about the mean and in units of the range, so that nothing cancels or overflows. */
static bool find_deviations(evolve_world *world, value_summary *on_device, final_statistics *found)
{
    const evolve_model *const model = &world->model;
    summed_array fields[EVOLVE_MAX_FIELDS] = {{0}};
    for (int field = 0; field < model->field_count; field++) {
        const value_summary *const summary = &found->summaries[field];
        const double unit = fmax(summary->max / 2 - summary->min / 2, DBL_MIN);
        fields[field] = (summed_array){world_field(world, field), mean_of(world, summary), 1 / unit};
    }
    value_summary about_mean[EVOLVE_MAX_FIELDS];
    world_summarise(world, model->box.shape, fields, model->field_count, on_device);
    if (!device_read(world->run->stream, about_mean, on_device,
                     (size_t)model->field_count * sizeof *about_mean)) {
        return false;
    }
    for (int field = 0; field < model->field_count; field++) {
        const double variance = about_mean[field].sum_of_squares / (double)shape_cells(model->box.shape);
        found->deviations[field] = sqrt(variance) / fields[field].scale;
    }
    return true;
}

static bool find_statistics(evolve_world *world, final_statistics *found)
{
    device_stream *const stream = world->run->stream;
    const size_t bytes = (size_t)observation_length(world) * sizeof(value_summary);
    value_summary *const on_device = device_allocate(stream, bytes);
    if (on_device == NULL) {
        return false;
    }
    world_observe(world, on_device);
    const bool is_found = device_read(stream, found->summaries, on_device, bytes) &&
                          world_check_fields(world, found->summaries) &&
                          find_deviations(world, on_device, found);
    device_release(stream, on_device);
    return is_found;
}

static json_t *probe_field(evolve_world *world, int field, probe_task task, double *on_host)
{
    for (int axis = 0; axis < AXES; axis++) {
        world_update_walls(world, field, axis, 0);
    }
    task.values = world_field(world, field);
    task.walls = &world->task.walls[field];
    world->reporter->probe(world->run->stream, &task);
    device_read(world->run->stream, on_host, task.found, (size_t)task.point_count * sizeof *on_host);
    json_t *const values = json_array();
    for (int index = 0; index < task.point_count; index++) {
        json_array_append_new(values, number_or_null(on_host[index]));
    }
    return values;
}

static bool add_probes(evolve_world *world, json_t *fields)
{
    job_run *const run = world->run;
    const grid_spec *const grid = &world->spec->grid;
    const size_t count = (size_t)grid->point_count;
    double(*const points)[AXES] =
        count > 0 ? device_copy_of(run->stream, grid->points, count * sizeof *points) : NULL;
    double *const found = points != NULL ? device_allocate(run->stream, count * sizeof *found) : NULL;
    double *const on_host = found != NULL ? run_allocate(run, grid->point_count, sizeof *on_host) : NULL;
    const probe_task task = {world->model.box.shape, .points = (const double(*)[AXES])points,
                             .point_count = grid->point_count,
                             .takes_nearest = grid->interpolation.value == GRID_NEAREST, .found = found};
    for (int field = 0; field < world->model.field_count; field++) {
        json_object_set_new(json_object_get(fields, world->spec->names[field]), "probes",
                            on_host != NULL ? probe_field(world, field, task, on_host) : json_array());
    }
    const bool is_probed = (count == 0 || on_host != NULL) && device_wait(run->stream);
    run_free(run, on_host);
    device_release(run->stream, found);
    device_release(run->stream, points);
    return is_probed;
}

json_t *evolve_result(evolve_world *world, value_summary *shown)
{
    const evolve_spec *const spec = world->spec;
    final_statistics found;
    if (!find_statistics(world, &found)) {
        return NULL;
    }
    *shown = found.summaries[spec->shown];

    const double volume = evolve_cell_volume(spec);
    json_t *const fields = json_object();
    for (int field = 0; field < spec->field_count; field++) {
        const value_summary *const summary = &found.summaries[field];
        json_object_set_new(fields, spec->names[field],
                            json_pack("{s:o, s:o, s:o, s:o, s:o}", "min", number_or_null(summary->min), "max",
                                      number_or_null(summary->max), "mean",
                                      number_or_null(mean_of(world, summary)), "stddev",
                                      number_or_null(found.deviations[field]), "integral",
                                      number_or_null(summary->sum * volume)));
    }
    if (spec->grid.probes.origin != ABSENT && !add_probes(world, fields)) {
        json_decref(fields);
        return NULL;
    }
    json_t *const measures = json_object();
    for (int measure = 0; measure < world->model.measure_count; measure++) {
        const double total = found.summaries[spec->field_count + measure].sum * volume;
        json_object_set_new(measures, spec->measure.names[measure], number_or_null(total));
    }
    return json_pack("{s:I, s:f, s:f, s:o, s:o}", "steps", (json_int_t)spec->step_count, "dt",
                     spec->step_length, "time", world_time(world, world->model.steps), "measures", measures,
                     "fields", fields);
}
