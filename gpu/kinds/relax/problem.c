#include "gpu/kinds/relax/problem.h"

#include "gpu/kinds/relax/ops/medium_tasks.h"
#include "protocol/base/memory.h"

#include <float.h>
#include <stdlib.h>

static const relax_backend *const BACKENDS[DEVICE_BACKENDS][2] = {
#ifdef GPUSIM_CUDA
    [BACKEND_CUDA] = {[GRID_FP32] = &RELAX_ON_CUDA_fp32, [GRID_FP64] = &RELAX_ON_CUDA_fp64},
#endif
    [BACKEND_CPU] = {[GRID_FP32] = &RELAX_ON_CPU_fp32, [GRID_FP64] = &RELAX_ON_CPU_fp64},
};

bool problem_open(relax_problem *problem, job_run *run)
{
    const relax_spec *const spec = run->spec->own;
    *problem =
        (relax_problem){run, spec, .backend = BACKENDS[run->stream->owner->type][spec->grid.precision.value],
                        .loader = {.run = run, .grid = &spec->grid}};
    problem->solution = problem_allocate_array(problem, spec->grid.box.shape);
    problem->load = problem_allocate_array(problem, spec->grid.box.shape);
    problem->spare = problem_allocate_array(problem, spec->grid.box.shape);
    problem->reduction = problem_allocate(problem, MAX_TASK_REDUCTIONS * sizeof *problem->reduction);
    problem->reduction_parts =
        problem_allocate(problem, sizeof(relax_reduction[MAX_TASK_REDUCTIONS][MAX_REDUCTION_PARTS]));
    return problem_is_ok(problem);
}

void problem_release(relax_problem *problem, void **array)
{
    for (size_t i = 0; i < problem->allocation_count; i++) {
        problem->allocations[i] = problem->allocations[i] == *array ? NULL : problem->allocations[i];
    }
    device_release(problem->run->stream, *array);
    *array = NULL;
}

void problem_release_from(relax_problem *problem, size_t first)
{
    for (size_t i = first; i < problem->allocation_count; i++) {
        device_release(problem->run->stream, problem->allocations[i]);
    }
    problem->allocation_count = first;
}

void problem_close(relax_problem *problem)
{
    grid_loader_release(&problem->loader);
    problem_release_from(problem, 0);
    free(problem->allocations);
}

static void *keep(relax_problem *problem, void *memory)
{
    problem->allocations = must_resize(problem->allocations, (problem->allocation_count + 1) * sizeof memory);
    problem->allocations[problem->allocation_count++] = memory;
    return memory;
}

void *problem_allocate(relax_problem *problem, size_t bytes)
{
    return keep(problem, device_allocate(problem->run->stream, bytes));
}

void *problem_copy_of(relax_problem *problem, const void *from, size_t bytes)
{
    return keep(problem, device_copy_of(problem->run->stream, from, bytes));
}

void *problem_allocate_array(relax_problem *problem, grid_shape shape)
{
    return problem_allocate(problem, (size_t)shape_values(shape) * grid_value_bytes(&problem->spec->grid));
}

void problem_clear(relax_problem *problem, void *field)
{
    if (problem_is_ok(problem)) {
        device_clear(problem->run->stream, field,
                     (size_t)shape_values(problem->level.shape) * grid_value_bytes(&problem->spec->grid));
    }
}

bool problem_is_ok(const relax_problem *problem)
{
    return problem->run->stream->fault.code == FAIL_NONE;
}

double problem_epsilon(const relax_problem *problem)
{
    return problem->spec->grid.precision.value == GRID_FP32 ? FLT_EPSILON : DBL_EPSILON;
}

/* After an allocation has failed, a task may name an array that does not exist. */
void problem_run(relax_problem *problem, relax_task task)
{
    if (problem_is_ok(problem)) {
        problem->backend->run(problem->run->stream, &task);
    }
}

void problem_run_fused(relax_problem *problem, const fused_pass *pass)
{
    if (problem_is_ok(problem)) {
        problem->backend->run_fused(problem->run->stream, pass);
    }
}

void problem_reduce_into(relax_problem *problem, relax_task task, relax_reduction *on_device)
{
    task.reduction = on_device;
    task.reduction_parts = problem->reduction_parts;
    problem_run(problem, task);
}

relax_reduction problem_read_reduction(relax_problem *problem, const relax_reduction *on_device)
{
    relax_reduction reduction;
    return device_read(problem->run->stream, &reduction, on_device, sizeof reduction) ? reduction
                                                                                      : (relax_reduction){0};
}

relax_reduction problem_reduce(relax_problem *problem, relax_task task)
{
    problem_reduce_into(problem, task, problem->reduction);
    return problem_read_reduction(problem, problem->reduction);
}

void problem_reduce_all(relax_problem *problem, relax_task task, relax_reduction found[MAX_TASK_REDUCTIONS])
{
    const size_t bytes = REDUCTIONS_OF(task.operation) * sizeof *found;
    problem_reduce_into(problem, task, problem->reduction);
    if (!device_read(problem->run->stream, found, problem->reduction, bytes)) {
        memset(found, 0, bytes);
    }
}

bool problem_has_wall_data(const relax_problem *problem, wall_type type)
{
    bool found = false;
    for (int wall = 0; wall < 2 * AXES; wall++) {
        found |= problem->level.walls[wall / 2][wall % 2] == type &&
                 problem->walls.values[wall / 2][wall % 2] != NULL;
    }
    return found;
}

void problem_fold_walls(relax_problem *problem, void *load)
{
    for (int wall = 0; wall < 2 * AXES; wall++) {
        if (problem->walls.values[wall / 2][wall % 2] != NULL) {
            problem_run(problem, task_fold_wall(&problem->level, load, &problem->walls, wall / 2, wall % 2));
        }
    }
}

void problem_find_residual(relax_problem *problem, void *to, relax_reduction *on_device)
{
    void *load = problem->load;
    if (load == NULL) {
        load = problem->spare;
        problem_clear(problem, load);
        problem_fold_walls(problem, load);
    }
    problem_reduce_into(problem, task_residual(&problem->level, to, problem->solution, load), on_device);
}

relax_reduction problem_summarise_solution(relax_problem *problem)
{
    return problem_reduce(problem,
                          task_summarise_cells(&problem->level, problem->solution, NULL, 0, ROLE_FREE));
}

double summary_magnitude(relax_reduction summary)
{
    return fabs(higher_peak(summary.peaks[HIGHEST_VALUE], summary.peaks[NEGATED_LOWEST_VALUE]));
}

double problem_magnitude(relax_problem *problem, grid_shape shape, void *field)
{
    return summary_magnitude(problem_reduce(problem, task_summarise(shape, field, NULL, 0)));
}
