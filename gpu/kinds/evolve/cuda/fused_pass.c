#include "gpu/kinds/evolve/cuda/fused_pass.h"

#include "gpu/device/launch_trace.h"

_Static_assert(sizeof(fused_arguments) <= 4096, "CUDA 12.0 takes no more for a kernel");

static int64_t table_values(const evolve_model *model, int axis)
{
    return shape_values(shape_of_wall(model->box.shape, axis));
}

static void allocate_timed_tables(fused_pass *self)
{
    const evolve_model *const model = self->plan->model;
    for (int field = 0; field < model->field_count; field++) {
        const int times = self->plan->fusion.pipeline.times[field];
        for (int wall = 0; wall < 2 * AXES; wall++) {
            if (times > 0 && model->fields[field].walls[wall / 2][wall % 2].names_time) {
                const size_t bytes = (size_t)(times * table_values(model, wall / 2)) * sizeof(real);
                self->timed_tables[field][wall / 2][wall % 2] =
                    device_allocate(self->interpreter->stream, bytes);
            }
        }
    }
}

bool IN_PRECISION(fused_pass_open)(fused_pass *self, kernel_module *module)
{
    device_stream *const stream = self->interpreter->stream;
    const fusion_plan *const fusion = &self->plan->fusion;
    if (!module_find_kernel(stream, module, "fused", fusion->tile_lanes * fusion->tile_rows,
                            fusion->shared_bytes, &self->kernel)) {
        return false;
    }
    const int resident_blocks = (int)greater(self->kernel.resident_blocks / stream->processors, 1);
    const fused_blocks blocks = plan_blocks(self->plan, fusion, resident_blocks);
    self->blocks = blocks.count;
    self->arguments.tiles[0] = blocks.tiles[0];
    self->arguments.tiles[1] = blocks.tiles[1];
    self->arguments.band_planes = blocks.band_planes;
    self->arguments.band_shift = blocks.band_shift;
    allocate_timed_tables(self);
    return stream->fault.code == FAIL_NONE;
}

void IN_PRECISION(fused_pass_close)(fused_pass *self)
{
    for (int field = 0; field < EVOLVE_MAX_FIELDS; field++) {
        for (int wall = 0; wall < 2 * AXES; wall++) {
            device_release(self->interpreter->stream, self->timed_tables[field][wall / 2][wall % 2]);
        }
    }
}

/* The kernel finds them among its arguments, which cost it no loads. */
static bool copy_walls(fused_pass *self, const evolve_task *task)
{
    const int fields = self->plan->model->field_count;
    evolve_walls walls[EVOLVE_MAX_FIELDS];
    if (!device_read(self->interpreter->stream, walls, task->walls, (size_t)fields * sizeof *walls)) {
        return false;
    }
    for (int axis = 0; axis < AXES; axis++) {
        memcpy(self->arguments.distance[axis], walls[0].of[axis][0].distance,
               sizeof self->arguments.distance[axis]);
        for (int field = 0; field < fields; field++) {
            for (int side = 0; side < 2; side++) {
                const evolve_wall *const wall = &walls[field].of[axis][side];
                const real *const timed = self->timed_tables[field][axis][side];
                self->arguments.walls[field][axis][side] =
                    (fused_wall){(real)wall->value, timed != NULL ? timed : wall->values};
            }
        }
    }
    return true;
}

static void fill_timed_tables(fused_pass *self, const program_arguments *common, const fused_window *held)
{
    const evolve_model *const model = self->plan->model;
    const fused_stage *const reader = &self->plan->fusion.pipeline.stages[held->timed_stage];
    const int field = field_of(held->array);
    program_arguments at_stage = *common;
    at_stage.task.step += (uint64_t)reader->step;
    at_stage.time_in_step = reader->summary->program->time_in_step;
    for (int wall = 0; wall < 2 * AXES; wall++) {
        const int axis = wall / 2;
        real *const tables = self->timed_tables[field][axis][wall % 2];
        if (tables != NULL && held->reach[axis] > 0) {
            at_stage.task.shape = shape_of_wall(model->box.shape, axis);
            at_stage.task.arrays[RESULT_ARRAY] = tables + held->time * table_values(model, axis);
            at_stage.program_id = model->fields[field].walls[axis][wall % 2].program->id;
            IN_PRECISION(interpreter_run)(self->interpreter, &at_stage);
        }
    }
}

void IN_PRECISION(fused_pass_run)(fused_pass *self, const program_arguments *common)
{
    self->has_walls = self->has_walls || copy_walls(self, &common->task);
    if (!self->has_walls) {
        return;
    }
    const fused_pipeline *const pipeline = &self->plan->fusion.pipeline;
    for (const fused_window *held = pipeline->windows; held < pipeline->windows + pipeline->window_count;
         held++) {
        if (held->is_timed) {
            fill_timed_tables(self, common, held);
        }
    }
    self->arguments.common = *common;
    trace_launch("evolve/fused");
    module_launch(self->interpreter->stream, &self->kernel, (launch_grid){self->blocks, 1, 1},
                  &self->arguments);
}
