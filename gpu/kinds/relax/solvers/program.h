/*
 * A list of tasks that is run again and again. On a GPU, those with small ranges share one block and launch.
 */
#pragma once

#include "gpu/kinds/relax/problem.h"

typedef struct {
    relax_task *tasks;
    relax_task *on_device;
    int count;
} task_program;

/* Only CYCLE_OPERATIONS, and only before the program is sealed. */
void program_add(task_program *program, relax_task task);
void program_seal(task_program *program, relax_problem *problem);

/* The tasks from `first` up to `end`. */
void program_run(const task_program *program, relax_problem *problem, int first, int end);

void program_free(task_program *program);

static inline bool level_is_small(const relax_level *level)
{
    return shape_cells(level->shape) <= SMALL_RANGE_CELLS;
}
