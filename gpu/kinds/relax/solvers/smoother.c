#include "gpu/kinds/relax/solvers/smoother.h"

/* 0 if they are not fused. */
static int count_passes(const relax_problem *problem, const relax_level *level, int sweeps)
{
    const int in_a_pass = problem->backend->fused_sweeps(level, FUSED_RED_BLACK, sweeps);
    return in_a_pass > 0 ? (int)divide_up(sweeps, in_a_pass) : 0;
}

bool smoother_is_fused(const relax_problem *problem, const relax_level *level, int sweeps)
{
    return count_passes(problem, level, sweeps) > 0;
}

/* A pass reads one array and writes the other, and the last must write `correction`. */
static void *array_before(const smoother *self, int passes_left)
{
    return passes_left % 2 == 0 ? self->correction : self->between_passes;
}

static void smooth_in_passes(relax_problem *problem, const smoother *self, const void *from,
                             bool is_backwards)
{
    int passes_left = count_passes(problem, self->level, self->sweeps);
    fused_pass pass = {FUSED_RED_BLACK, .level = *self->level, .from = from, .load = self->residual,
                       .is_backwards = is_backwards};
    for (int done = 0; done < self->sweeps && problem_is_ok(problem); done += pass.sweeps) {
        pass.sweeps = problem->backend->fused_sweeps(self->level, FUSED_RED_BLACK, self->sweeps - done);
        pass.to = array_before(self, --passes_left);
        problem->backend->run_fused(problem->run->stream, &pass);
        pass.from = pass.to;
    }
}

void smooth_from_zero(relax_problem *problem, const smoother *self)
{
    if (smoother_is_fused(problem, self->level, self->sweeps)) {
        smooth_in_passes(problem, self, NULL, false);
        return;
    }
    problem_run(problem, task_combine(self->level->shape, self->correction, 0, NULL, 0, NULL, 0));
    problem_run(problem, task_red_black(self->level, self->correction, self->residual, self->sweeps, false));
}

void *smoother_input(const relax_problem *problem, const smoother *self)
{
    return array_before(self, count_passes(problem, self->level, self->sweeps));
}

void smooth_backwards(relax_problem *problem, const smoother *self)
{
    if (smoother_is_fused(problem, self->level, self->sweeps)) {
        smooth_in_passes(problem, self, smoother_input(problem, self), true);
    } else {
        problem_run(problem,
                    task_red_black(self->level, self->correction, self->residual, self->sweeps, true));
    }
}
