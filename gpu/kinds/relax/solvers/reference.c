#include "gpu/kinds/relax/solvers/reference.h"

/* Shares of the allowed or wanted error. */
static const double AGREEMENT = 0.5;
static const double REFERENCE_ERROR = 0.25;

/* Even the mean of the noise over the whole grid is about this many times the allowed error. */
static const double MEAN_NOISE = 300;

static relax_problem *problem_of(const reference *self)
{
    return self->job_solver->problem;
}

static bool needs_own_solver(const reference *self)
{
    return problem_of(self)->spec->method.value != RELAX_MULTIGRID;
}

static relax_solver *solver_of(reference *self)
{
    return needs_own_solver(self) ? &self->own_solver : self->job_solver;
}

static void allocate_other(reference *self)
{
    if (self->other == NULL) {
        self->other = problem_allocate_array(problem_of(self), problem_of(self)->level.shape);
    }
}

static void open_own_solver(reference *self)
{
    relax_problem *const problem = problem_of(self);
    self->first_allocation = problem->allocation_count;
    solver_open(&self->own_solver, problem, RELAX_MULTIGRID, NULL);
}

/* Doing it again undoes it. */
static void round_load_differently(const reference *self)
{
    relax_problem *const problem = problem_of(self);
    if (self->progress.purpose == REFERENCE_TO_VERIFY && problem->load != NULL) {
        problem_run(problem, task_flip_low_bits(problem->level.shape, problem->load));
    }
}

void reference_begin(reference *self, reference_purpose purpose, conditioning condition)
{
    relax_problem *const problem = problem_of(self);
    const grid_shape shape = problem->level.shape;
    const error_limits limits = error_limits_of(problem);
    self->progress = (reference_progress){
        .purpose = purpose,
        .is_running = true,
        .condition = condition,
        .limits = limits,
        .end = stopping_begin(stopping_rule_for_error(), 0, (measurement){.error = INFINITY}),
    };
    allocate_other(self);
    if (purpose == REFERENCE_TO_VERIFY) {
        const double noise = MEAN_NOISE * limits.allowed * sqrt((double)shape_cells(shape));
        problem_run(problem, task_add_noise(shape, self->other, problem->solution, noise));
        problem->floating_pieces_move = problem->has_floating_pieces;
    } else {
        problem_run(problem, task_combine(shape, self->other, 0, NULL, 0, NULL, 0));
    }
    swap_arrays(&problem->solution, &self->other);
    round_load_differently(self);
    if (needs_own_solver(self)) {
        open_own_solver(self);
    } else {
        solver_restart(self->job_solver, problem->reduction);
    }
}

static error_limits limits_for_reference(const reference *self)
{
    const reference_progress *const progress = &self->progress;
    relax_problem *const problem = problem_of(self);
    if (progress->purpose == REFERENCE_TO_APPROACH) {
        error_limits limits = error_limits_of(problem);
        limits.wanted = fmax(REFERENCE_ERROR * limits.wanted, limits.rounding);
        return limits;
    }
    /*
     * It gives up on u only when its steps are too small to hide an error. Conjugate gradients resolve steps
     * far below the rounding of u, though not without end.
     */
    error_limits limits = progress->limits;
    limits.wanted = fmax(REFERENCE_ERROR * limits.allowed / understatement_of(problem, &progress->condition),
                         problem_epsilon(problem) * limits.rounding);
    return limits;
}

static void finish(reference *self)
{
    relax_problem *const problem = problem_of(self);
    self->progress.is_running = false;
    round_load_differently(self);
    swap_arrays(&problem->solution, &self->other);
    if (needs_own_solver(self)) {
        solver_close(&self->own_solver);
        problem_release_from(problem, self->first_allocation);
    }
}

/* Under a contrast beyond the precision an error falls in leaps, and one may land beside a u that is wrong.
 */
static bool may_pass_by(const reference *self)
{
    const relax_problem *const problem = problem_of(self);
    return understatement_of(problem, &self->progress.condition) * problem_epsilon(problem) > 1;
}

bool reference_advance(reference *self)
{
    reference_progress *const progress = &self->progress;
    relax_problem *const problem = problem_of(self);
    relax_solver *const solver = solver_of(self);
    const error_limits limits = limits_for_reference(self);
    problem->wanted_error = limits.wanted;
    solver_advance(solver, 1, problem->reduction);

    measurement latest = solver_measure(solver, problem->reduction);
    latest.limits = limits;
    solver_estimate_error(solver, &latest);
    stopping_judge(&progress->end, progress->end.latest_at + 1, latest);
    progress->distance = progress->purpose == REFERENCE_TO_VERIFY ? reference_distance(self) : NAN;
    if (stopping_is_over(&progress->end) || (reference_agrees(self) && !may_pass_by(self))) {
        finish(self);
    }
    return progress->is_running;
}

double reference_error(const reference *self)
{
    const stopping *const end = &self->progress.end;
    return end->status == STOP_DIVERGED ? INFINITY : end->latest.error;
}

double reference_distance(const reference *self)
{
    relax_problem *const problem = problem_of(self);
    const grid_shape shape = problem->level.shape;
    const relax_reduction apart = problem_reduce(
        problem, task_summarise_cells(&problem->level, problem->solution, self->other, 0, ROLE_FREE));
    const double mean = problem->is_singular ? apart.sums[SUM_OF_VALUES] / (double)shape_cells(shape) : 0;
    return higher_peak(apart.peaks[HIGHEST_VALUE] - mean, apart.peaks[NEGATED_LOWEST_VALUE] + mean);
}

bool reference_agrees(const reference *self)
{
    return self->progress.distance <= AGREEMENT * self->progress.limits.allowed;
}

void reference_adopt(reference *self)
{
    swap_arrays(&problem_of(self)->solution, &self->other);
}

bool reference_transfer(reference *self, checkpoint *saved)
{
    relax_problem *const problem = problem_of(self);
    bool has_other = self->other != NULL;
    if (!checkpoint_host(saved, &self->progress, sizeof self->progress) ||
        !checkpoint_host(saved, &problem->floating_pieces_move, sizeof problem->floating_pieces_move) ||
        !checkpoint_host(saved, &has_other, sizeof has_other)) {
        return false;
    }
    if (!has_other) {
        return true;
    }
    allocate_other(self);
    if (checkpoint_is_restoring(saved) && self->progress.is_running) {
        round_load_differently(self);
        if (needs_own_solver(self)) {
            open_own_solver(self);
        }
    }
    return problem_is_ok(problem) && checkpoint_array(saved, problem, self->other, problem->level.shape) &&
           (self->own_solver.method == NULL || solver_transfer(&self->own_solver, saved));
}

void reference_close(reference *self)
{
    solver_close(&self->own_solver);
}
