#include "gpu/kinds/evolve/nvrtc/pipeline.h"

#include "gpu/kinds/evolve/nvrtc/shapes.h"

#include <limits.h>

wall_masks wall_masks_of(const evolve_model *model, int field)
{
    wall_masks masks = {0};
    for (int axis = 0; axis < model->box.dimensions && field < model->field_count; axis++) {
        for (int side = 0; side < 2; side++) {
            const model_wall *const wall = &model->fields[field].walls[axis][side];
            masks.dirichlet |= wall->rule.type == WALL_DIRICHLET ? wall_bit(axis, side) : 0;
            masks.tables |= wall->has_values ? wall_bit(axis, side) : 0;
            masks.timed |= wall->names_time ? wall_bit(axis, side) : 0;
        }
    }
    return masks;
}

int times_a_step(const evolve_model *model)
{
    bool has_halves = false;
    for (int stage = 0; stage < model->stage_count; stage++) {
        has_halves |= model->stages[stage]->time_in_step == 0.5;
    }
    return has_halves ? 2 : 1;
}

static void raise_to(int *value, int least)
{
    *value = *value < least ? least : *value;
}

/* NO_WINDOW if there is no room. */
static int add_window(fused_pipeline *self, int array, int producer)
{
    if (self->window_count == MAX_WINDOWS) {
        return NO_WINDOW;
    }
    self->windows[self->window_count] =
        (fused_window){.array = array, .producer = producer, .depth = 1, .extended_at = INT_MAX};
    return self->window_count++;
}

static bool reads_timed_ghosts(const evolve_model *model, int array, const array_use *use)
{
    const unsigned timed = wall_masks_of(model, field_of(array)).timed;
    bool found = false;
    for (int axis = 0; axis < AXES; axis++) {
        found |= use->reach[axis] > 0 && (timed & (wall_bit(axis, 0) | wall_bit(axis, 1))) != 0;
    }
    return found;
}

static bool are_simultaneous(const fused_stage *a, const fused_stage *b)
{
    return a->step == b->step && a->summary->program->time_in_step == b->summary->program->time_in_step;
}

/*
 * Finds the window that the latest stage reads. A window's ghosts are those of one time, so a field that
 * stays as it is while its walls change is loaded again for each.
 */
static bool connect_load(fused_pipeline *self, const evolve_model *model, int array, int *latest)
{
    fused_stage *const stage = &self->stages[self->stage_count - 1];
    const bool is_timed = reads_timed_ghosts(model, array, &stage->summary->arrays[array]);
    if (*latest != NO_WINDOW && is_timed) {
        const fused_window *const held = &self->windows[*latest];
        if (held->is_timed && !are_simultaneous(&self->stages[held->timed_stage], stage)) {
            if (held->producer != FROM_MEMORY) {
                return false;
            }
            *latest = NO_WINDOW;
        }
    }
    *latest = *latest != NO_WINDOW ? *latest : add_window(self, array, FROM_MEMORY);
    if (*latest == NO_WINDOW) {
        return false;
    }
    fused_window *const held = &self->windows[*latest];
    held->is_fixed = is_fixed_array(model, array);
    held->last_reader = self->stage_count - 1;
    if (is_timed && !held->is_timed) {
        held->is_timed = true;
        held->timed_stage = self->stage_count - 1;
        held->time = (int)((stage->step + stage->summary->program->time_in_step) * times_a_step(model));
    }
    stage->reads[array] = *latest;
    raise_to(&stage->lag, held->lag + stage->summary->arrays[array].reach[self->stream_axis]);
    return true;
}

/* `latest` has each array's window. */
static bool add_stage(fused_pipeline *self, const evolve_model *model, const program_summary *summary,
                      int step, int latest[EVOLVE_ARRAYS])
{
    const int index = self->stage_count++;
    fused_stage *const stage = &self->stages[index];
    *stage = (fused_stage){.summary = summary, .step = step};
    for (int array = 0; array < EVOLVE_ARRAYS; array++) {
        stage->reads[array] = stage->writes[array] = NO_WINDOW;
        if (summary->arrays[array].is_loaded && !connect_load(self, model, array, &latest[array])) {
            return false;
        }
    }
    for (int array = 0; array < EVOLVE_ARRAYS; array++) {
        if (summary->arrays[array].is_stored) {
            stage->writes[array] = latest[array] = add_window(self, array, index);
            if (latest[array] == NO_WINDOW) {
                return false;
            }
            self->windows[latest[array]].lag = stage->lag;
        }
    }
    raise_to(&self->max_lag, stage->lag);
    return true;
}

static void end_step(fused_pipeline *self, const evolve_model *model, bool is_last, int latest[EVOLVE_ARRAYS])
{
    for (int field = 0; field < model->field_count; field++) {
        if (model->fields[field].is_advanced) {
            const int made = latest[array_of(field, COPY_NEXT)];
            self->windows[made].is_result = is_last;
            latest[array_of(field, COPY_NOW)] = made;
        }
    }
}

/* What is loaded as late as its readers allow is held for the fewest iterations. */
static void delay_loads(fused_pipeline *self)
{
    for (fused_window *held = self->windows; held < self->windows + self->window_count; held++) {
        held->lag = held->producer == FROM_MEMORY ? INT_MAX : held->lag;
    }
    for (const fused_stage *stage = self->stages; stage < self->stages + self->stage_count; stage++) {
        for (int array = 0; array < EVOLVE_ARRAYS; array++) {
            if (stage->reads[array] != NO_WINDOW) {
                fused_window *const held = &self->windows[stage->reads[array]];
                held->lag = (int)lesser(held->lag,
                                        stage->lag - stage->summary->arrays[array].reach[self->stream_axis]);
            }
        }
    }
}

static void note_reader(fused_pipeline *self, const fused_stage *stage, const array_use *use,
                        fused_window *held)
{
    const int age = stage->lag - held->lag;
    raise_to(&held->depth, age + use->reach[self->stream_axis] + 1);
    for (int axis = 0; axis < AXES; axis++) {
        raise_to(&held->reach[axis], use->reach[axis]);
        raise_to(&held->halo[axis], stage->halo[axis] + use->reach[axis]);
        raise_to(&self->halo[axis], held->halo[axis]);
    }
    held->has_corners |= use->has_corners;
    if (reaches_within_plane(use->reach, self->stream_axis)) {
        held->first_to_extend = (int)(stage - self->stages);
        held->extended_at = (int)lesser(held->extended_at, age);
        raise_to(&held->extended_until, age + (use->has_corners ? use->reach[self->stream_axis] : 0));
    }
}

/* Backwards, since a stage must be right wherever its readers need it. */
static void size_windows(fused_pipeline *self)
{
    for (int index = self->stage_count - 1; index >= 0; index--) {
        fused_stage *const stage = &self->stages[index];
        for (int array = 0; array < EVOLVE_ARRAYS; array++) {
            for (int axis = 0; axis < AXES && stage->writes[array] != NO_WINDOW; axis++) {
                raise_to(&stage->halo[axis], self->windows[stage->writes[array]].halo[axis]);
            }
        }
        for (int array = 0; array < EVOLVE_ARRAYS; array++) {
            if (stage->reads[array] != NO_WINDOW) {
                note_reader(self, stage, &stage->summary->arrays[array], &self->windows[stage->reads[array]]);
            }
        }
    }
    for (fused_window *held = self->windows; held < self->windows + self->window_count; held++) {
        held->extended_at = held->has_corners || held->extended_at == INT_MAX ? 0 : held->extended_at;
    }
}

bool pipeline_build(fused_pipeline *self, const evolve_model *model, const program_summary *stages, int steps,
                    int stream_axis)
{
    *self = (fused_pipeline){.steps = steps, .stream_axis = stream_axis};
    if (steps * model->stage_count > MAX_FUSED_STAGES) {
        return false;
    }
    int latest[EVOLVE_ARRAYS];
    for (int array = 0; array < EVOLVE_ARRAYS; array++) {
        latest[array] = NO_WINDOW;
    }
    for (int step = 0; step < steps; step++) {
        for (int stage = 0; stage < model->stage_count; stage++) {
            if (!add_stage(self, model, &stages[stage], step, latest)) {
                return false;
            }
        }
        end_step(self, model, step == steps - 1, latest);
    }
    delay_loads(self);
    size_windows(self);
    return true;
}
