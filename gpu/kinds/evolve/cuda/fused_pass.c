#include "gpu/kinds/evolve/cuda/fused_pass.h"

#include "gpu/device/launch_trace.h"

_Static_assert(sizeof(fused_arguments) <= 4096, "CUDA 12.0 takes no more for a kernel");

/* No more than the job has. */
static int table_steps(const evolve_model *model)
{
    return (int)lesser(tabulated_steps(model), (int64_t)model->steps);
}

static int table_count(const evolve_model *model)
{
    return table_steps(model) * times_a_step(model) + 1;
}

static void allocate_timed_tables(fused_pass *self)
{
    const evolve_model *const model = self->job->model;
    for (int field = 0; field < model->field_count; field++) {
        for (int wall = 0; wall < 2 * AXES; wall++) {
            if (model->fields[field].walls[wall / 2][wall % 2].names_time) {
                const int64_t values =
                    table_count(model) * shape_values(shape_of_wall(model->box.shape, wall / 2));
                self->timed_tables[field][wall / 2][wall % 2] =
                    device_allocate(self->interpreter->stream, (size_t)values * sizeof(real));
            }
        }
    }
}

bool IN_PRECISION(fused_pass_open)(fused_pass *self, const kernel_choice *choice, kernel_module *module)
{
    device_stream *const stream = self->interpreter->stream;
    if (!module_find_kernel(stream, module, "fused", block_threads(&choice->shape),
                            choice->shape.shared_bytes, &self->kernel)) {
        return false;
    }
    self->choice = choice;
    self->layout =
        plan_passes(self->job, choice, (int)greater(self->kernel.resident_blocks / stream->processors, 1));
    for (int axis = 0; axis < 2; axis++) {
        self->arguments.tiles[axis] = self->layout.tiles[axis];
        self->arguments.halo[axis] = self->layout.halo[axis];
    }
    self->arguments.band_planes = self->layout.band_planes;
    self->arguments.band_shift = self->layout.band_shift;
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
    const int fields = self->job->model->field_count;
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

static void fill_timed_tables(fused_pass *self, const program_arguments *common)
{
    const evolve_model *const model = self->job->model;
    self->tables_from = common->task.step;
    self->tables_until = self->tables_from + (uint64_t)table_steps(model);
    program_arguments for_wall = *common;
    for_wall.time_in_step = 0;
    for (int field = 0; field < model->field_count; field++) {
        for (int wall = 0; wall < 2 * AXES; wall++) {
            real *const tables = self->timed_tables[field][wall / 2][wall % 2];
            if (tables != NULL) {
                for_wall.task.shape = shape_of_wall(model->box.shape, wall / 2);
                for_wall.task.arrays[RESULT_ARRAY] = tables;
                for_wall.program_id = model->fields[field].walls[wall / 2][wall % 2].program->id;
                IN_PRECISION(interpreter_tabulate)
                (self->interpreter, &for_wall, table_count(model), 1.0 / times_a_step(model));
            }
        }
    }
}

void IN_PRECISION(fused_pass_run)(fused_pass *self, const program_arguments *common, int steps)
{
    self->has_walls = self->has_walls || copy_walls(self, &common->task);
    if (!self->has_walls) {
        return;
    }
    if (common->task.step + (uint64_t)steps > self->tables_until) {
        fill_timed_tables(self, common);
    }
    self->arguments.common = *common;
    self->arguments.steps = steps;
    self->arguments.first_time =
        (int)(common->task.step - self->tables_from) * times_a_step(self->job->model);
    trace_launch(self->choice->shape.is_looped ? "evolve/looped" : "evolve/streamed");
    module_launch(self->interpreter->stream, &self->kernel, (launch_grid){self->layout.blocks, 1, 1},
                  &self->arguments);
}
