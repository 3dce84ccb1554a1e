#include "gpu/kinds/relax/solvers/block_cycle.h"

enum {
    COARSE_SWEEPS = 3
};

static const double COARSE_OMEGA = 1.15;

static relax_task restriction_below(const block_cycle *self, int k)
{
    const smoother *const fine = &self->smoothers[k];
    return task_aggregate(fine->level, self->levels[k + 1].shape, self->smoothers[k + 1].residual,
                          fine->correction, fine->residual);
}

static relax_task prolongation_onto(const block_cycle *self, int k)
{
    const smoother *const fine = &self->smoothers[k];
    return task_spread(fine->level, self->levels[k + 1].shape, fine->correction, fine->correction,
                       self->smoothers[k + 1].correction);
}

static void write_program(block_cycle *self, relax_problem *problem)
{
    const int last = self->count - 1;
    for (int k = self->first_listed; k <= last; k++) {
        const smoother *const own = &self->smoothers[k];
        program_add(&self->listed,
                    task_red_black_from_zero(own->level, own->correction, own->residual, own->sweeps));
        if (k < last) {
            program_add(&self->listed, restriction_below(self, k));
        }
    }
    for (int k = last - 1; k >= self->first_listed; k--) {
        const smoother *const own = &self->smoothers[k];
        program_add(&self->listed, prolongation_onto(self, k));
        program_add(&self->listed,
                    task_red_black(own->level, own->correction, own->residual, own->sweeps, true));
    }
    program_seal(&self->listed, problem);
}

void block_cycle_open(block_cycle *self, relax_problem *problem, const smoother *finest)
{
    self->levels[0] = *finest->level;
    self->smoothers[0] = *finest;
    for (self->count = 1; shape_cells(self->levels[self->count - 1].shape) > 1; self->count++) {
        const int k = self->count;
        relax_level *const level = &self->levels[k];
        *level = level_of_blocks(problem, &self->levels[k - 1]);

        /* A plain sweep solves the last level's one cell. */
        level_prepare_sweeps(problem, level, shape_cells(level->shape) > 1 ? COARSE_OMEGA : 1, false);
        void *const residual = problem_allocate_array(problem, level->shape);
        void *const correction = problem_allocate_array(problem, level->shape);
        self->smoothers[k] = smoother_of(problem, level, correction, residual, COARSE_SWEEPS);
        self->first_listed = self->smoothers[k - 1].between_passes != NULL ? k : self->first_listed;
    }
    write_program(self, problem);
}

void block_cycle_close(block_cycle *self)
{
    program_free(&self->listed);
    *self = (block_cycle){0};
}

void block_cycle_run(const block_cycle *self, relax_problem *problem)
{
    for (int k = 0; k < self->first_listed; k++) {
        smooth_and_restrict(problem, &self->smoothers[k], restriction_below(self, k));
    }
    program_run(&self->listed, problem, 0, self->listed.count);
    for (int k = self->first_listed - 1; k >= 0; k--) {
        prolong_and_smooth(problem, &self->smoothers[k], prolongation_onto(self, k));
    }
}
