#include "gpu/kinds/relax/problem.h"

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
        (relax_problem){run, spec, .backend = BACKENDS[run->stream->owner->type][spec->grid.precision.value]};
    problem->solution = problem_allocate_array(problem, spec->grid.box.shape);
    problem->load = problem_allocate_array(problem, spec->grid.box.shape);
    problem->spare = problem_allocate_array(problem, spec->grid.box.shape);
    problem->tally = problem_allocate(problem, sizeof *problem->tally);
    problem->tally_parts = problem_allocate(problem, MAX_TALLY_PARTS * sizeof *problem->tally_parts);
    return problem_is_sound(problem);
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

void problem_read_doubles(relax_problem *problem, double *to, const void *array, int64_t count)
{
    if (problem->spec->grid.precision.value == GRID_FP64) {
        device_read(problem->run->stream, to, array, (size_t)count * sizeof *to);
        return;
    }
    float *const singles = must_allocate((size_t)count * sizeof *singles);
    device_read(problem->run->stream, singles, array, (size_t)count * sizeof *singles);
    for (int64_t i = 0; i < count; i++) {
        to[i] = singles[i];
    }
    free(singles);
}

void problem_write_doubles(relax_problem *problem, void *array, const double *from, int64_t count)
{
    if (problem->spec->grid.precision.value == GRID_FP64) {
        device_write(problem->run->stream, array, from, (size_t)count * sizeof *from);
        return;
    }
    float *const singles = must_allocate((size_t)count * sizeof *singles);
    for (int64_t i = 0; i < count; i++) {
        singles[i] = (float)from[i];
    }
    device_write(problem->run->stream, array, singles, (size_t)count * sizeof *singles);
    free(singles);
}

bool problem_is_sound(const relax_problem *problem)
{
    return problem->run->stream->fault.code == FAIL_NONE;
}

double problem_epsilon(const relax_problem *problem)
{
    return problem->spec->grid.precision.value == GRID_FP32 ? FLT_EPSILON : DBL_EPSILON;
}

bool problem_is_singular(const relax_problem *problem)
{
    return problem->level.lambda == 0 && problem->level.lambdas == NULL &&
           !box_has_dirichlet_wall(&problem->spec->grid.box);
}

/* After an allocation has failed, a task may name an array that does not exist. */
void problem_run(relax_problem *problem, relax_task task)
{
    if (problem_is_sound(problem)) {
        problem->backend->run(problem->run->stream, &task);
    }
}

void problem_tally_into(relax_problem *problem, relax_task task, relax_tally *on_device)
{
    task.tally = on_device;
    task.tally_parts = problem->tally_parts;
    problem_run(problem, task);
}

relax_tally problem_read_tally(relax_problem *problem, const relax_tally *on_device)
{
    relax_tally tally;
    return device_read(problem->run->stream, &tally, on_device, sizeof tally) ? tally : (relax_tally){0};
}

relax_tally problem_tally(relax_problem *problem, relax_task task)
{
    problem_tally_into(problem, task, problem->tally);
    return problem_read_tally(problem, problem->tally);
}

double problem_centre(relax_problem *problem, void *field)
{
    const grid_shape shape = problem->level.shape;
    const double sum = problem_tally(problem, task_summarise(shape, field, NULL, 0)).sums[SUM_OF_VALUES];
    const double mean = sum / (double)shape_cells(shape);
    if (mean != 0) {
        problem_run(problem, task_combine(shape, field, 1, field, 0, NULL, -mean));
    }
    return mean;
}

double summary_magnitude(relax_tally summary)
{
    return fabs(higher_peak(summary.peaks[HIGHEST_VALUE], summary.peaks[NEGATED_LOWEST_VALUE]));
}

double problem_magnitude(relax_problem *problem, grid_shape shape, void *field)
{
    return summary_magnitude(problem_tally(problem, task_summarise(shape, field, NULL, 0)));
}
