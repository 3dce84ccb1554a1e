#include "gpu/kinds/relax/solvers/block_cycle.h"

#include "gpu/kinds/relax/amg/trial.h"

#define COARSE_SWEEPS ((int)trial("coarse", 3))

static const double COARSE_OMEGA = 1.15;

static relax_task restriction_below(const block_cycle *self, int k)
{
    const smoother *const fine = &self->smoothers[k];
    return task_aggregate(fine->level, self->levels[k + 1].shape, self->residuals[k + 1], fine->correction,
                          fine->residual);
}

static relax_task prolongation_onto(const block_cycle *self, const relax_problem *problem, int k)
{
    const smoother *const fine = &self->smoothers[k];
    return task_spread(fine->level, self->levels[k + 1].shape, smoother_input(problem, fine),
                       fine->correction, self->smoothers[k + 1].correction);
}

static relax_task smoothing(const block_cycle *self, int k, bool is_backwards)
{
    return task_red_black(&self->levels[k], self->smoothers[k].correction, self->residuals[k], COARSE_SWEEPS,
                          is_backwards);
}

static void write_program(block_cycle *self, relax_problem *problem)
{
    const int last = self->count - 1;
    for (int k = self->first_listed; k <= last; k++) {
        program_add(&self->listed,
                    task_combine(self->levels[k].shape, self->smoothers[k].correction, 0, NULL, 0, NULL, 0));
        program_add(&self->listed, smoothing(self, k, false));
        if (k < last) {
            program_add(&self->listed, restriction_below(self, k));
        }
    }
    for (int k = last - 1; k >= self->first_listed; k--) {
        program_add(&self->listed, prolongation_onto(self, problem, k));
        program_add(&self->listed, smoothing(self, k, true));
    }
    program_seal(&self->listed, problem);
}

void block_cycle_open(block_cycle *self, relax_problem *problem, const smoother *finest)
{
    self->levels[0] = *finest->level;
    self->smoothers[0] = *finest;
    self->first_listed = 1;
    for (self->count = 1; shape_cells(self->levels[self->count - 1].shape) > 1; self->count++) {
        const int k = self->count;
        relax_level *const level = &self->levels[k];
        *level = level_of_blocks(problem, &self->levels[k - 1]);

        /* A plain sweep solves the last level's one cell. */
        level_prepare_sweeps(problem, level, shape_cells(level->shape) > 1 ? COARSE_OMEGA : 1, false);
        self->residuals[k] = problem_allocate_array(problem, level->shape);
        self->smoothers[k] = (smoother){level, problem_allocate_array(problem, level->shape),
                                        self->residuals[k], finest->between_passes, COARSE_SWEEPS};
        self->first_listed += smoother_is_fused(problem, level, COARSE_SWEEPS);
    }
    write_program(self, problem);
}

void block_cycle_close(block_cycle *self)
{
    program_free(&self->listed);
    *self = (block_cycle){0};
}

void block_cycle_correct(const block_cycle *self, relax_problem *problem)
{
    if (self->count == 1) {
        return;
    }
    problem_run(problem, restriction_below(self, 0));
    for (int k = 1; k < self->first_listed; k++) {
        smooth_from_zero(problem, &self->smoothers[k]);
        problem_run(problem, restriction_below(self, k));
    }
    program_run(&self->listed, problem, 0, self->listed.count);
    for (int k = self->first_listed - 1; k > 0; k--) {
        problem_run(problem, prolongation_onto(self, problem, k));
        smooth_backwards(problem, &self->smoothers[k]);
    }
    problem_run(problem, prolongation_onto(self, problem, 0));
}
