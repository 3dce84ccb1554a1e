/* `relax` on the CPU. A range is cut into parts by its shape alone, so sums do not depend on the threads. */
#include "gpu/kinds/relax/backend.h"
#include "gpu/kinds/relax/ops/perform.h"

enum {
    RUN_CELLS = 4096,  /* the most of a row that is done in one go */
    PART_CELLS = 16384 /* the least that is worth a thread */
};

/* Cells along x, from `first` up to `end`. */
typedef struct {
    grid_cell first;
    int end;
} cell_run;

PORTABLE void perform_run(task_operation operation, const relax_task *task, int phase, cell_run run,
                          relax_reduction *reduction)
{
    for (grid_cell cell = run.first; cell.at[0] < run.end; cell.at[0]++) {
        const bool is_inner = IS_STENCIL(operation) && is_inner_in_range(task, cell);
        perform(operation, task, phase, cell, is_inner, reduction);
    }
}

static bool is_inner_along(const relax_level *level, grid_cell cell, int axis)
{
    return cell.at[axis] > 0 && cell.at[axis] < level->shape.cells[axis] - 1;
}

/* The loop that the compiler vectorises: uniform weights, and no wall within reach. */
PORTABLE void sweep_inner_cells(const relax_task *task, int axes, real *to, const real *from, cell_run run,
                                int step)
{
    const grid_shape shape = task->level.shape;
    const uniform_weights weights = uniform_weights_of(&task->level);
    const real *const load = task->other;
    const int64_t row = shape_stride(shape, 1);
    const int64_t plane = axes == 3 ? shape_stride(shape, 2) : 0;
    const int64_t first = shape_index(shape, run.first);
    const int64_t end = first + run.end - run.first.at[0];
#pragma GCC ivdep
    for (int64_t i = first; i < end; i += step) {
        const neighbourhood u = {
            from[i],
            {{from[i - 1], from[i + 1]}, {from[i - row], from[i + row]}, {from[i - plane], from[i + plane]}}};
        to[i] = uniform_sum(&weights, axes, weights.gain * load[i], weights.own, &u);
    }
}

PORTABLE void sweep_inner_run(task_operation operation, const relax_task *task, int axes, int phase,
                              cell_run run)
{
    if (operation == TASK_JACOBI) {
        sweep_inner_cells(task, axes, jacobi_source(task, phase + 1), jacobi_source(task, phase), run, 1);
    } else if (colour_in_phase(task, phase) < 2) {
        run.first.at[0] += level_colour(&task->level, run.first) != colour_in_phase(task, phase);
        sweep_inner_cells(task, axes, task->to, task->to, run, 2);
    }
}

PORTABLE void perform_quickly(task_operation operation, const relax_task *task, int phase, cell_run run,
                              relax_reduction *reduction)
{
    const relax_level *const level = &task->level;
    const cell_run inner = {moved_to(run.first, 0, (int)greater(run.first.at[0], 1)),
                            (int)lesser(run.end, level->shape.cells[0] - 1)};
    const bool is_uniform_sweep =
        (operation == TASK_JACOBI || operation == TASK_RED_BLACK) && level->weights.by_place != NULL;
    if (!is_uniform_sweep || inner.first.at[0] >= inner.end || !is_inner_along(level, run.first, 1) ||
        (!level_is_flat(level) && !is_inner_along(level, run.first, 2))) {
        perform_run(operation, task, phase, run, reduction);
        return;
    }
    perform_run(operation, task, phase, (cell_run){run.first, inner.first.at[0]}, reduction);
    if (level_is_flat(level)) {
        sweep_inner_run(operation, task, 2, phase, inner);
    } else {
        sweep_inner_run(operation, task, 3, phase, inner);
    }
    perform_run(operation, task, phase, (cell_run){moved_to(run.first, 0, inner.end), run.end}, reduction);
}

/* The task is a copy, so that the compiler knows that no store changes it. */
PORTABLE void perform_part(task_operation operation, relax_task task, int phase, int64_t part, int64_t parts)
{
    const grid_shape runs =
        shape_of((int)divide_up(task.range.cells[0], RUN_CELLS), task.range.cells[1], task.range.cells[2]);
    const int64_t end = shape_cells(runs) * (part + 1) / parts;
    relax_reduction of_part[MAX_TASK_REDUCTIONS];
    clear_reductions(of_part, REDUCTIONS_OF(operation));
    for (int64_t number = shape_cells(runs) * part / parts; number < end; number++) {
        cell_run run = {shape_cell_at(runs, number, false), 0};
        run.first.at[0] *= RUN_CELLS;
        run.end = (int)lesser(run.first.at[0] + RUN_CELLS, task.range.cells[0]);
        relax_reduction of_run[MAX_TASK_REDUCTIONS];
        clear_reductions(of_run, REDUCTIONS_OF(operation));
        perform_quickly(operation, &task, phase, run, of_run);
        for (int k = 0; k < REDUCTIONS_OF(operation); k++) {
            reduction_add(&of_part[k], of_run[k]);
        }
    }
    for (int k = 0; task.reduction != NULL && k < REDUCTIONS_OF(operation); k++) {
        parts_of_reduction(task.reduction_parts, k)[part] = of_part[k];
    }
}

#define X(operation, name)                                                                              \
    WITH_FMA static void part_of_##name(const relax_task *task, int phase, int64_t part, int64_t parts) \
    {                                                                                                   \
        perform_part(operation, *task, phase, part, parts);                                             \
    }
ALL_OPERATIONS(X)
#undef X

static void run_part(const relax_task *task, int phase, int64_t part, int64_t parts)
{
    switch (task->operation) {
#define X(operation, name)                        \
    case operation:                               \
        part_of_##name(task, phase, part, parts); \
        break;
        ALL_OPERATIONS(X)
#undef X
    }
}

static void run(device_stream *stream, const relax_task *task)
{
    const int64_t parts = lesser(divide_up(shape_cells(task->range), PART_CELLS), MAX_REDUCTION_PARTS);
    for (int phase = 0; phase < task->phases; phase++) {
#pragma omp parallel for num_threads(stream->processors) if (parts > 1)
        for (int64_t part = 0; part < parts; part++) {
            run_part(task, phase, part, parts);
        }
    }
    for (int k = 0; task->reduction != NULL && k < REDUCTIONS_OF(task->operation); k++) {
        task->reduction[k] = empty_reduction();
        for (int64_t part = 0; part < parts; part++) {
            reduction_add(&task->reduction[k], parts_of_reduction(task->reduction_parts, k)[part]);
        }
    }
}

static void run_together(device_stream *stream, const relax_task *tasks, int count)
{
    for (int i = 0; i < count; i++) {
        run(stream, &tasks[i]);
    }
}

static int fused_sweeps(const relax_level *level, fusion type, int64_t wanted)
{
    (void)level;
    (void)type;
    (void)wanted;
    return 0;
}

const relax_backend IN_PRECISION(RELAX_ON_CPU) = {
    .run = run,
    .run_together = run_together,
    .fused_sweeps = fused_sweeps,
};
