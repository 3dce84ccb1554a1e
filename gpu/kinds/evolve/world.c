#include "gpu/kinds/evolve/world.h"

#include "gpu/kinds/evolve/model/assemble.h"

enum {
    STEPS_BETWEEN_LASTING_CHECKS = 16,
    ARRAY_ALIGNMENT = 256
};

/* By back end, and then by precision. */
static const evolve_backend *const BACKENDS[DEVICE_BACKENDS][2] = {
#ifdef GPUSIM_CUDA
    [BACKEND_CUDA] = {[GRID_FP32] = &EVOLVE_ON_CUDA_fp32, [GRID_FP64] = &EVOLVE_ON_CUDA_fp64},
#endif
    [BACKEND_CPU] = {[GRID_FP32] = &EVOLVE_ON_CPU_fp32, [GRID_FP64] = &EVOLVE_ON_CPU_fp64},
};

static const evolve_reporter *const REPORTERS[DEVICE_BACKENDS][2] = {
#ifdef GPUSIM_CUDA
    [BACKEND_CUDA] = {[GRID_FP32] = &EVOLVE_REPORTS_ON_CUDA_fp32, [GRID_FP64] = &EVOLVE_REPORTS_ON_CUDA_fp64},
#endif
    [BACKEND_CPU] = {[GRID_FP32] = &EVOLVE_REPORTS_ON_CPU_fp32, [GRID_FP64] = &EVOLVE_REPORTS_ON_CPU_fp64},
};

static size_t bytes_of(const evolve_world *world, grid_shape shape)
{
    return (size_t)shape_values(shape) * grid_value_bytes(&world->spec->grid);
}

/* The CPU's memory is aligned only to 16 bytes, at which every other vector would straddle two cache lines.
 */
static void allocate_cells(evolve_world *world, int array)
{
    char *const memory =
        device_allocate(world->run->stream, bytes_of(world, world->model.box.shape) + ARRAY_ALIGNMENT);
    world->allocations[array] = memory;
    world->task.arrays[array] = memory != NULL ? memory + -(uintptr_t)memory % ARRAY_ALIGNMENT : NULL;
}

static void allocate_walls(evolve_world *world)
{
    const evolve_model *const model = &world->model;
    for (int field = 0; field < model->field_count; field++) {
        for (int wall = 0; wall < 2 * AXES; wall++) {
            const model_wall *const given = &model->fields[field].walls[wall / 2][wall % 2];
            evolve_wall *const made = &world->walls[field].of[wall / 2][wall % 2];
            const size_t bytes = bytes_of(world, shape_of_wall(model->box.shape, wall / 2));
            *made = given->rule;
            made->values = given->has_values ? device_allocate(world->run->stream, bytes) : NULL;
        }
    }
    world->task.walls = device_copy_of(world->run->stream, world->walls, sizeof world->walls);
}

static void find_timed_walls(evolve_world *world, const evolve_program *program)
{
    for (int index = 0; index < program->count; index++) {
        const evolve_instruction *const instruction = &program->instructions[index];
        for (int axis = 0; axis < AXES; axis++) {
            if (instruction->offset[axis] == 0) {
                continue;
            }
            const int field = field_of(instruction->index);
            const model_wall *const walls = world->model.fields[field].walls[axis];
            if (walls[0].names_time || walls[1].names_time) {
                world->timed_walls[program->id][axis] |= (uint16_t)(1U << field);
            }
        }
    }
}

bool world_create(evolve_world *world, job_run *run)
{
    const evolve_spec *const spec = run->spec->own;
    const evolve_model *const model = &world->model;
    device_stream *const stream = run->stream;
    world->run = run;
    world->spec = spec;
    world->backend = BACKENDS[stream->owner->type][spec->grid.precision.value];
    world->reporter = REPORTERS[stream->owner->type][spec->grid.precision.value];
    evolve_model_assemble(&world->model, spec);
    for (int id = 0; id < model->program_count; id++) {
        find_timed_walls(world, &model->programs[id]);
    }

    /* Before the arrays, so that they do not lie idle while it compiles. */
    world->stepper = world->backend->open(run, model);
    if (world->stepper == NULL) {
        return false;
    }
    world->task = (evolve_task){model->box.shape, .seed = spec->seed.value, .dt = model->dt};
    for (int array = 0; array < EVOLVE_ARRAYS; array++) {
        const bool is_for_measures =
            array == RESULT_ARRAY && model->stage_count == 0 && model->measure_count > 0;
        if (model->has_array[array] || is_for_measures) {
            allocate_cells(world, array);
        }
    }
    allocate_walls(world);
    world->task.diverged = device_copy_of(stream, &(uint64_t){NOT_DIVERGED}, sizeof(uint64_t));

    /* A wall may have short chunks where the grid has long ones. */
    const int64_t chunks = greater(summed_chunks(model->box.shape), MAX_SHORT_CHUNKS);
    const int arrays = model->field_count + model->measure_count;
    world->chunk_summaries = device_allocate(stream, (size_t)(arrays * chunks) * sizeof(value_summary));
    world->chunks_done = device_allocate(stream, (size_t)arrays * sizeof(int));
    return stream->fault.code == FAIL_NONE;
}

void world_destroy(evolve_world *world)
{
    if (world->stepper != NULL) {
        device_stream *const stream = world->run->stream;
        world->backend->close(world->stepper);
        for (int array = 0; array < EVOLVE_ARRAYS; array++) {
            device_release(stream, world->allocations[array]);
        }
        for (int field = 0; field < world->model.field_count; field++) {
            for (int wall = 0; wall < 2 * AXES; wall++) {
                device_release(stream, (void *)world->walls[field].of[wall / 2][wall % 2].values);
            }
        }
        device_release(stream, (void *)world->task.walls);
        device_release(stream, world->task.diverged);
        device_release(stream, world->chunk_summaries);
        device_release(stream, world->chunks_done);
    }
    evolve_model_free(&world->model);
}

void world_run_wall(evolve_world *world, int field, int wall, double time_in_step)
{
    evolve_program program = *world->model.fields[field].walls[wall / 2][wall % 2].program;
    program.time_in_step = time_in_step;
    evolve_task task = world->task;
    task.shape = shape_of_wall(task.shape, wall / 2);
    task.arrays[RESULT_ARRAY] = (void *)world->walls[field].of[wall / 2][wall % 2].values;
    world->backend->run(world->stepper, &program, &task);
}

void world_update_walls(evolve_world *world, int field, int axis, double time_in_step)
{
    for (int side = 0; side < 2; side++) {
        if (world->model.fields[field].walls[axis][side].names_time) {
            world_run_wall(world, field, 2 * axis + side, time_in_step);
        }
    }
}

static void run_with_walls(evolve_world *world, const evolve_program *program, const evolve_task *task)
{
    for (int axis = 0; axis < AXES; axis++) {
        for (uint64_t fields = world->timed_walls[program->id][axis]; fields != 0; fields &= fields - 1) {
            world_update_walls(world, lowest_bit(fields), axis, program->time_in_step);
        }
    }
    world->backend->run(world->stepper, program, task);
}

void world_run(evolve_world *world, const evolve_program *program)
{
    run_with_walls(world, program, &world->task);
}

static void take_step(evolve_world *world)
{
    const evolve_model *const model = &world->model;
    evolve_task *const task = &world->task;
    task->skips_lasting_checks = (task->step + 1) % STEPS_BETWEEN_LASTING_CHECKS != 0;
    for (int stage = 0; stage < model->stage_count; stage++) {
        world_run(world, model->stages[stage]);
    }
    task->skips_lasting_checks = false;
    evolve_swap_copies(model, task);
    task->step++;
}

static uint64_t fused_steps(const evolve_world *world)
{
    const bool can_fuse = world->backend->steps_per_pass != NULL && world->model.stage_count > 0;
    return can_fuse ? (uint64_t)world->backend->steps_per_pass(world->stepper) : 0;
}

uint64_t world_steps_per_pass(const evolve_world *world)
{
    return fused_steps(world) > 0 ? fused_steps(world) : 1;
}

void world_advance(evolve_world *world, uint64_t steps)
{
    const uint64_t end = world->task.step + steps;
    if (world->model.stage_count == 0) {
        world->task.step = end;
    } else if (fused_steps(world) > 0) {
        world->backend->advance(world->stepper, &world->task, steps);
    }
    while (world->task.step < end) {
        take_step(world);
    }
}

void world_update_values(evolve_world *world)
{
    for (int field = 0; field < world->model.field_count; field++) {
        if (world->model.fields[field].value != NULL) {
            world_run(world, world->model.fields[field].value);
        }
    }
}

int world_spare_arrays(const evolve_world *world, void *spare[EVOLVE_ARRAYS])
{
    int count = 0;
    for (int array = 0; array < EVOLVE_ARRAYS; array++) {
        if (array != array_of(field_of(array), COPY_NOW) && world->task.arrays[array] != NULL) {
            spare[count++] = world->task.arrays[array];
        }
    }
    return count;
}

void world_measure(evolve_world *world, int measure, void *values)
{
    evolve_task task = world->task;
    task.arrays[RESULT_ARRAY] = values;
    run_with_walls(world, world->model.measures[measure], &task);
}

void world_summarise(evolve_world *world, grid_shape shape, const summed_array *arrays, int count,
                     value_summary *summaries)
{
    summary_task task = {shape, .array_count = count, .of_chunks = world->chunk_summaries,
                         .chunks_done = world->chunks_done, .of_arrays = summaries};
    memcpy(task.arrays, arrays, (size_t)count * sizeof *arrays);
    world->reporter->summarise(world->run->stream, &task);
}
