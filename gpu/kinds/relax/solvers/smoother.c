#include "gpu/kinds/relax/solvers/smoother.h"

static bool has_half_cycles(const relax_problem *problem, const smoother *self)
{
    return problem->backend->fused_sweeps(self->level, FUSED_DESCENT, self->sweeps) == self->sweeps;
}

/* Of fused sweeps alone, where there are no half cycles; or 0. In 3-D they would not repay their array. */
static int count_passes(const relax_problem *problem, const smoother *self)
{
    const int in_a_pass = level_is_flat(self->level)
                              ? problem->backend->fused_sweeps(self->level, FUSED_RED_BLACK, self->sweeps)
                              : 0;
    return in_a_pass > 0 ? (int)divide_up(self->sweeps, in_a_pass) : 0;
}

smoother smoother_of(relax_problem *problem, const relax_level *level, void *correction, void *residual,
                     int sweeps)
{
    smoother self = {level, correction, residual, .sweeps = sweeps};
    if (has_half_cycles(problem, &self) || count_passes(problem, &self) > 0) {
        self.between_passes = problem_allocate_array(problem, level->shape);
    }
    return self;
}

/* The pass that does the work of `transfer` too. */
static fused_pass half_cycle(const smoother *self, fusion type, const relax_task *transfer)
{
    fused_pass pass = {type, self->sweeps, *self->level, .load = self->residual};
    if (transfer->operation == TASK_AGGREGATE || transfer->operation == TASK_SPREAD) {
        pass.transfer = transfer->between.transfer;
    } else {
        pass.nodes = transfer->nodes.map;
    }
    return pass;
}

/* A pass reads one array and writes the other, and the last must write `correction`. */
static void *array_before(const smoother *self, int passes_left)
{
    return passes_left % 2 == 0 ? self->correction : self->between_passes;
}

static void smooth_in_passes(relax_problem *problem, const smoother *self, const void *from,
                             bool is_backwards)
{
    int passes_left = count_passes(problem, self);
    fused_pass pass = {FUSED_RED_BLACK, .level = *self->level, .from = from, .load = self->residual,
                       .is_backwards = is_backwards};
    for (int done = 0; done < self->sweeps; done += pass.sweeps) {
        pass.sweeps = problem->backend->fused_sweeps(self->level, FUSED_RED_BLACK, self->sweeps - done);
        pass.to = array_before(self, --passes_left);
        problem_run_fused(problem, &pass);
        pass.from = pass.to;
    }
}

void smooth_and_restrict(relax_problem *problem, const smoother *self, relax_task restriction)
{
    if (has_half_cycles(problem, self)) {
        fused_pass descent = half_cycle(self, FUSED_DESCENT, &restriction);
        descent.to = self->between_passes;
        descent.coarse_load = restriction.to;
        problem_run_fused(problem, &descent);
        return;
    }
    if (self->between_passes != NULL) {
        smooth_in_passes(problem, self, NULL, false);
    } else {
        problem_run(problem,
                    task_red_black_from_zero(self->level, self->correction, self->residual, self->sweeps));
    }
    problem_run(problem, restriction);
}

void prolong_and_smooth(relax_problem *problem, const smoother *self, relax_task prolongation)
{
    if (has_half_cycles(problem, self)) {
        fused_pass ascent = half_cycle(self, FUSED_ASCENT, &prolongation);
        ascent.to = self->correction;
        ascent.from = self->between_passes;
        ascent.correction = prolongation.other;
        problem_run_fused(problem, &ascent);
        return;
    }
    prolongation.to = array_before(self, count_passes(problem, self));
    problem_run(problem, prolongation);
    if (self->between_passes != NULL) {
        smooth_in_passes(problem, self, prolongation.to, true);
    } else {
        problem_run(problem,
                    task_red_black(self->level, self->correction, self->residual, self->sweeps, true));
    }
}
