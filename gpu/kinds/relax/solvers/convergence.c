#include "gpu/kinds/relax/solvers/convergence.h"

#include "gpu/kinds/relax/floating.h"
#include "gpu/kinds/relax/solvers/levels.h"

enum {
    MAX_VERIFICATIONS = 3,
    MAX_CENTRINGS = 8,
    USUAL_REFERENCE_CYCLES = 10
};

/* The distance from the reference falls short of the error by at most the reference's own. */
static const double ERROR_PER_DISTANCE = 4.0 / 3;

/* A singular problem's mean is taken out where it is this many times u's range. */
static const double LARGE_MEAN_PER_RANGE = 10;

static relax_problem *problem_of(const convergence *self)
{
    return self->solver->problem;
}

static bool is_multigrid(const convergence *self)
{
    return problem_of(self)->spec->method.value == RELAX_MULTIGRID;
}

/* No iteration ends within a share of a range of 0, so the residual decides, and u is then set to 0. */
static bool seeks_zero(const convergence *self)
{
    return problem_of(self)->largest_load == 0 && !relax_has_tolerance(problem_of(self)->spec);
}

static bool measures_error(const convergence *self)
{
    return !relax_has_tolerance(problem_of(self)->spec) && !seeks_zero(self);
}

/* Where a few more cycles would make the steps too small to hide an error, they are wanted too. */
static error_limits limits_for_steps(const convergence *self, error_limits limits)
{
    const double hides_nothing =
        limits.allowed / understatement_of(problem_of(self), &self->progress.condition);
    if (hides_nothing >= limits.rounding) {
        limits.wanted = fmin(limits.wanted, hides_nothing);
    } else if (problem_of(self)->spec->through.origin != ABSENT) {
        limits.wanted = error_wanted_for_transport(problem_of(self), limits);
    }
    return limits;
}

/* `has_stepped` says whether multigrid has run a cycle since it began or restarted. */
static measurement measure(convergence *self, const relax_reduction *residual, bool has_stepped)
{
    relax_problem *const problem = problem_of(self);
    measurement latest = solver_measure(self->solver, residual);
    if (!measures_error(self)) {
        return latest;
    }
    if (!is_multigrid(self) && stopping_residual_is_far(&self->progress.end, latest)) {
        latest.error = INFINITY; /* not worth two passes yet */
        return latest;
    }
    latest.limits = error_limits_of(problem);
    if (latest.residual == 0) {
        latest.error = 0;
    } else if (is_multigrid(self)) {
        latest.limits = limits_for_steps(self, latest.limits);
        latest.error = INFINITY;
        if (has_stepped) {
            solver_estimate_error(self->solver, &latest);
        }
    } else {
        const double distance = reference_distance(&self->second);
        latest.error = higher_peak(ERROR_PER_DISTANCE * distance, reference_error(&self->second));
    }
    return latest;
}

/* Whether u is within the allowed error by what has been measured already. */
static bool is_proven(const convergence *self, error_limits limits)
{
    const conditioning *const condition = &self->progress.condition;
    const measurement *const latest = &self->progress.end.latest;
    relax_problem *const problem = problem_of(self);
    if (relax_has_tolerance(problem->spec)) {
        const double bound = latest->residual > 0 ? latest->residual * condition->error_per_residual : 0;
        return bound + condition->load_rounding <= limits.allowed;
    }
    const double step = is_multigrid(self) ? latest->error : reference_error(&self->second);
    return understatement_of(problem, condition) * fmax(step, latest->limits.rounding) <=
               latest->limits.allowed &&
           condition->load_rounding <= latest->limits.allowed;
}

/*
 * No second solve can settle this: it would drift too, and might pass by u on its way. The bound from the
 * residual is a wide one, so it counts only once a second solve has ended somewhere else.
 */
static bool mean_may_have_drifted(const convergence *self, error_limits limits)
{
    const convergence_progress *const progress = &self->progress;
    const double residual = progress->verifications > 0 ? progress->end.latest.residual : 0;
    return fmax(progress->condition.mean_drift * limits.range,
                progress->condition.mean_drift_per_residual * residual) > limits.allowed;
}

/* The limits for the final u, or 0 until the run ends. They cost a pass if only the residual was tested. */
static error_limits final_limits(const convergence *self)
{
    const stopping *const end = &self->progress.end;
    if (end->status != STOP_CONVERGED && end->status != STOP_STALLED) {
        return (error_limits){0};
    }
    return end->latest.limits.allowed > 0 ? end->latest.limits : error_limits_of(problem_of(self));
}

static void stop_over_relaxing(relax_problem *problem)
{
    level_prepare_sweeps(problem, &problem->level, 1, false);
}

/*
 * Where only a uniform lambda holds u, its mean is the load's over lambda. If that is tiny, the iteration may
 * have missed it, since the rounding of large residuals swamps their mean.
 */
static void correct_mean(relax_problem *problem, error_limits limits)
{
    const relax_level *const level = &problem->level;
    if (level->lambda == 0 || level->lambdas != NULL || level->roles != NULL || problem->load == NULL ||
        relax_has_shapes(problem->spec) || box_has_dirichlet_wall(&problem->spec->grid.box)) {
        return;
    }
    const double total =
        problem_reduce(problem, task_summarise(level->shape, problem->load, NULL, 0)).sums[SUM_OF_VALUES];
    const double missing = total / (double)shape_cells(level->shape) / level->lambda - limits.mean;
    if (fabs(missing) > limits.wanted) {
        problem_run(problem,
                    task_combine(level->shape, problem->solution, 1, problem->solution, 0, NULL, missing));
    }
}

static void act_on_status(convergence *self, error_limits limits)
{
    convergence_progress *const progress = &self->progress;
    relax_problem *const problem = problem_of(self);
    problem->wanted_error = progress->end.latest.limits.wanted;
    if (progress->end.status == STOP_OVER_RELAXING) {
        stop_over_relaxing(problem);
    }
    if (progress->end.status != STOP_CONVERGED) {
        return;
    }
    if (measures_error(self)) {
        correct_mean(problem, limits);
    }
    if (seeks_zero(self)) {
        problem_run(problem, task_combine(problem->level.shape, problem->solution, 0, NULL, 0, NULL, 0));
    } else if (mean_may_have_drifted(self, limits)) {
        progress->doubt = DOUBT_ROUNDING;
    } else if (!is_proven(self, limits)) {
        progress->verifications++;
        progress->needs_reference = true;
    }
}

/* From the solution as it stands, with no steps behind it. */
static void begin_stopping(convergence *self, const relax_reduction *residual)
{
    convergence_progress *const progress = &self->progress;
    progress->end =
        stopping_begin(progress->end.rule, progress->end.latest_at, measure(self, residual, false));
    act_on_status(self, final_limits(self));
}

/* After u was changed by something other than the solver. */
static void restart(convergence *self)
{
    relax_reduction *const residual = problem_of(self)->reduction;
    solver_restart(self->solver, residual);
    begin_stopping(self, residual);
}

void convergence_open(convergence *self, relax_solver *solver, const relax_reduction *residual)
{
    relax_problem *const problem = solver->problem;
    const double first = solver_measure(solver, residual).residual;
    *self = (convergence){.solver = solver, .second = {.job_solver = solver}};
    self->progress.condition = conditioning_of(problem);
    self->progress.end.rule = stopping_rule_of(problem->spec, problem->largest_load, first);
    self->progress.needs_reference = measures_error(self) && !is_multigrid(self) && first > 0;
    if (!self->progress.needs_reference) {
        begin_stopping(self, residual);
    }
}

void convergence_close(convergence *self)
{
    reference_close(&self->second);
}

bool convergence_awaits_reference(const convergence *self)
{
    return self->progress.needs_reference || self->second.progress.is_running;
}

static void take_verification(convergence *self)
{
    convergence_progress *const progress = &self->progress;
    relax_problem *const problem = problem_of(self);
    const reference_progress *const second = &self->second.progress;
    if (reference_agrees(&self->second)) {
        return;
    }
    const bool is_solved = second->end.status == STOP_CONVERGED;
    if (is_solved && relax_has_tolerance(problem->spec)) {
        progress->doubt = second->distance > second->limits.allowed ? DOUBT_DISTANCE : DOUBT_NONE;
    } else if (is_solved && is_multigrid(self) && progress->verifications < MAX_VERIFICATIONS &&
               progress->end.latest_at < progress->end.rule.max_iterations) {
        /* The second solve has gone further than u did, so multigrid goes on from there. */
        reference_adopt(&self->second);
        restart(self);
    } else {
        progress->doubt = DOUBT_ROUNDING;
    }
}

void convergence_advance_reference(convergence *self)
{
    relax_problem *const problem = problem_of(self);
    if (self->progress.needs_reference) {
        const reference_purpose purpose =
            self->progress.verifications > 0 ? REFERENCE_TO_VERIFY : REFERENCE_TO_APPROACH;
        self->progress.needs_reference = false;
        reference_begin(&self->second, purpose, self->progress.condition);
    }
    if (reference_advance(&self->second)) {
        return;
    }
    if (self->second.progress.purpose == REFERENCE_TO_VERIFY) {
        take_verification(self);
    } else {
        solver_advance(self->solver, 0, problem->reduction);
        begin_stopping(self, problem->reduction);
    }
}

uint64_t convergence_next_test(const convergence *self)
{
    return stopping_next_test(&self->progress.end);
}

/* Iterating from a large `initial` leaves a constant in a singular u, whose rounding hides errors. */
static bool rests_on_a_constant(const convergence *self, error_limits limits)
{
    return problem_of(self)->is_singular && !seeks_zero(self) &&
           fabs(limits.mean) > LARGE_MEAN_PER_RANGE * limits.range;
}

void convergence_test(convergence *self, uint64_t iteration, const relax_reduction *residual)
{
    convergence_progress *const progress = &self->progress;
    relax_problem *const problem = problem_of(self);
    stopping_judge(&progress->end, iteration, measure(self, residual, true));
    const error_limits limits = final_limits(self);
    if (!rests_on_a_constant(self, limits)) {
        act_on_status(self, limits);
    } else if (progress->centrings++ < MAX_CENTRINGS) {
        floating_centre(problem, problem->solution);
        restart(self);
    } else if (progress->end.status == STOP_CONVERGED) {
        progress->doubt = DOUBT_ROUNDING;
    }
}

uint64_t convergence_steps_left(const convergence *self, uint64_t iteration)
{
    const uint64_t cycles = convergence_awaits_reference(self) ? USUAL_REFERENCE_CYCLES : 0;
    return stopping_expected_total(&self->progress.end) - iteration + cycles;
}

bool convergence_conclude(const convergence *self)
{
    const relax_spec *const spec = problem_of(self)->spec;
    job_run *const run = problem_of(self)->run;
    if (self->progress.doubt == DOUBT_NONE) {
        return stopping_explain(&self->progress.end, spec, &run->why);
    }
    if (!relax_has_tolerance(spec)) {
        return fail(&run->why, FAIL_NOT_CONVERGED, NULL,
                    "the residual is small, but u cannot be confirmed to within %.2g; %s",
                    self->progress.end.latest.limits.allowed, advice_on_rounding(spec));
    }
    if (self->progress.doubt == DOUBT_DISTANCE) {
        run_warn(run, "inaccurate",
                 "the tolerance is met, but u is about %.2g from the solution; give no tolerance, or a "
                 "smaller one",
                 self->second.progress.distance);
    } else {
        run_warn(run, "inaccurate", "the tolerance is met, but u cannot be confirmed; %s",
                 advice_on_rounding(spec));
    }
    return true;
}

bool convergence_transfer(convergence *self, checkpoint *saved)
{
    relax_problem *const problem = problem_of(self);
    if (!checkpoint_host(saved, &self->progress, sizeof self->progress) ||
        !checkpoint_host(saved, &problem->wanted_error, sizeof problem->wanted_error)) {
        return false;
    }
    if (checkpoint_is_restoring(saved) && self->progress.end.settling_until > 0) {
        stop_over_relaxing(problem);
    }
    return reference_transfer(&self->second, saved);
}
