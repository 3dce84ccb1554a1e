#include "gpu/kinds/relax/solvers/program.h"

#include "protocol/base/memory.h"

#include <stdlib.h>

void program_add(task_program *program, relax_task task)
{
    program->tasks = must_resize(program->tasks, (size_t)(program->count + 1) * sizeof task);
    program->tasks[program->count++] = task;
}

void program_seal(task_program *program, relax_problem *problem)
{
    if (program->count > 0) {
        program->on_device =
            problem_copy_of(problem, program->tasks, (size_t)program->count * sizeof *program->tasks);
    }
}

void program_run(const task_program *program, relax_problem *problem, int first, int end)
{
    while (first < end && problem_is_ok(problem)) {
        int small = 0;
        while (first + small < end && small < MAX_TASKS_TOGETHER &&
               level_is_small(&program->tasks[first + small].level)) {
            small++;
        }
        if (small > 0) {
            problem->backend->run_together(problem->run->stream, program->on_device + first, small);
            first += small;
        } else {
            problem_run(problem, program->tasks[first++]);
        }
    }
}

void program_free(task_program *program)
{
    free(program->tasks);
}
