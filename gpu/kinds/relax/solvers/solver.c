#include "gpu/kinds/relax/solvers/solver.h"

#include "protocol/base/memory.h"

#include <stdlib.h>

enum {
    FLOOR_EPSILONS = 8
};

static const double SLOWEST_RATE = 0.95; /* of convergence, that is extrapolated */

/* Steps that stop shrinking within this factor of u's rounding are taken for noise. */
static const double NOISE_OVER_ROUNDING = 64;

/* Noise in the steps is harmless up to this share of the allowed error. */
static const double HARMLESS_NOISE = 0.25;

static void forget_steps(relax_solver *self)
{
    for (size_t i = 0; i < COUNT_OF(self->steps); i++) {
        self->steps[i] = INFINITY;
    }
}

void solver_open(relax_solver *self, relax_problem *problem, relax_method method, relax_reduction *residual)
{
    const solving_method *const multigrid =
        relax_is_uniform(problem->spec) ? &MULTIGRID_METHOD : &CONJUGATE_METHOD;
    self->problem = problem;
    self->method = method == RELAX_MULTIGRID ? multigrid : &SWEEPING_METHOD;
    self->state = must_allocate(self->method->state_size);
    forget_steps(self);
    self->method->create(self->state, problem, residual);
}

void solver_close(relax_solver *self)
{
    if (self->method != NULL && self->method->destroy != NULL) {
        self->method->destroy(self->state);
    }
    free(self->state);
    *self = (relax_solver){0};
}

void solver_advance(const relax_solver *self, uint64_t iterations, relax_reduction *residual)
{
    self->method->advance(self->state, self->problem, iterations, residual);
}

measurement solver_measure(const relax_solver *self, const relax_reduction *residual)
{
    const relax_reduction reduction = problem_read_reduction(self->problem, residual);
    const double epsilon = problem_epsilon(self->problem);
    return (measurement){.residual = reduction.peaks[LARGEST_RESIDUAL],
                         .rounding_floor = FLOOR_EPSILONS * epsilon * reduction.peaks[LARGEST_DIAGONAL_TERM],
                         .is_moving = self->problem->is_moving};
}

bool solver_transfer(relax_solver *self, checkpoint *saved)
{
    return checkpoint_host(saved, self->steps, sizeof self->steps) &&
           (self->method->transfer == NULL || self->method->transfer(self->state, self->problem, saved));
}

void solver_restart(relax_solver *self, relax_reduction *residual)
{
    forget_steps(self);
    self->method->restart(self->state, self->problem, residual);
}

/* If the steps shrink by a rate r, the rest of them add up to r / (1 - r) of the latest. */
static void allow_for_slow_convergence(const relax_solver *self, measurement *latest)
{
    const error_limits *const limits = &latest->limits;
    if (latest->error > limits->rounding) {
        const double rate = fmin(sqrt(self->steps[0] / self->steps[2]), SLOWEST_RATE);
        latest->error *= fmax(1, rate / (1 - rate));
    }
    const double noise = NOISE_OVER_ROUNDING * fmin(limits->rounding, limits->wanted);
    latest->may_plateau = latest->error > fmin(noise, limits->allowed);
}

/* The residual over a uniform diagonal: the error that the coarser grids, and so the steps, may not show. */
static double rough_error(const measurement *latest)
{
    const bool is_above_noise = latest->residual > latest->rounding_floor && latest->rounding_floor > 0;
    return is_above_noise ? latest->residual / latest->rounding_floor * latest->limits.rounding : 0;
}

void solver_estimate_error(relax_solver *self, measurement *latest)
{
    double *const steps = self->steps;
    steps[2] = steps[1];
    steps[1] = steps[0];
    steps[0] = self->method->last_step(self->state, self->problem);

    /* One step may be short by chance. */
    latest->error = higher_peak(steps[0], steps[1] / 4);
    if (self->method->refine == NULL) {
        allow_for_slow_convergence(self, latest);
        return;
    }
    latest->may_plateau = latest->error > HARMLESS_NOISE * latest->limits.allowed;
    if (latest->may_plateau && steps[0] > steps[2] / 2) {
        self->method->refine(self->state, self->problem);
        forget_steps(self);
    }
    latest->error = higher_peak(latest->error, rough_error(latest));
}
