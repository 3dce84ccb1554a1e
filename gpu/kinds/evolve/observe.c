#include "gpu/kinds/evolve/observe.h"

#include "gpu/kinds/evolve/arrays.h"

#include <inttypes.h>

/* One launch sums the fields, and as many measures as there are spare arrays for. */
void world_observe(evolve_world *world, value_summary *observation)
{
    const evolve_model *const model = &world->model;
    world_update_values(world);
    summed_array arrays[MAX_SUMMED_ARRAYS];
    int count = 0;
    for (; count < model->field_count; count++) {
        arrays[count] = (summed_array){world_field(world, count), .scale = 1};
    }
    void *spare[EVOLVE_ARRAYS];
    const int spare_count = world_spare_arrays(world, spare);
    for (int measure = 0; count > 0 || measure < model->measure_count; count = 0) {
        for (int i = 0; i < spare_count && measure < model->measure_count; i++) {
            world_measure(world, measure++, spare[i]);
            arrays[count++] = (summed_array){spare[i], .scale = 1};
        }
        world_summarise(world, model->box.shape, arrays, count, observation);
        observation += count;
    }
}

static bool fail_as_diverged(const evolve_world *world, int field, uint64_t step)
{
    phrase advice = {""};
    if (world->spec->has_rates) {
        snprintf(advice.text, sizeof advice.text,
                 "; try a smaller dt than %g, or look for a division by 0 or the like", world->model.dt);
    }
    return fail(&world->run->why, FAIL_DIVERGED, NULL,
                "the field %s stopped being finite at about step %" PRIu64 " of %" PRIu64 "%s",
                world->spec->names[field], step, world->model.steps, advice.text);
}

bool world_check_steps(evolve_world *world)
{
    uint64_t diverged = NOT_DIVERGED;
    if (!device_read(world->run->stream, &diverged, world->task.diverged, sizeof diverged)) {
        return false;
    }
    if (diverged == NOT_DIVERGED) {
        return true;
    }
    const int field = (int)(diverged % EVOLVE_MAX_FIELDS);
    return fail_as_diverged(world, field,
                            diverged / EVOLVE_MAX_FIELDS + world->model.fields[field].is_advanced);
}

bool world_check_fields(evolve_world *world, const value_summary *observation)
{
    for (int field = 0; field < world->model.field_count; field++) {
        bad_value bad = {0};

        /* The sum may also have overflowed. */
        if (!isfinite(observation[field].sum) &&
            !array_find_bad_value(world, world_field(world, field), world->model.box.shape, &bad)) {
            return false;
        }
        if (bad.is_found) {
            return fail_as_diverged(world, field, world->task.step);
        }
    }
    return true;
}

double mean_of(const evolve_world *world, const value_summary *field)
{
    const double mean = field->sum / (double)shape_cells(world->model.box.shape);
    return isfinite(mean) ? fmin(fmax(mean, field->min), field->max) : NAN;
}

double world_time(const evolve_world *world, uint64_t steps)
{
    const real_field *const given = &world->spec->time;
    return steps == world->model.steps && given->origin != ABSENT ? given->value
                                                                  : time_at(steps, 0, world->model.dt);
}
