#include "gpu/kinds/relax/solvers/stopping.h"

#include <inttypes.h>

static const double USUAL_TOLERANCE = 1e-8;

/* A healthy solve may pass its first residual by alpha's contrast. */
static const double DIVERGED_GROWTH = 1e15;

/* Below these, u or the products of conjugate gradients may underflow. */
static const double TINY_RESIDUAL[] = {[GRID_FP32] = 1e-25, [GRID_FP64] = 1e-150};

enum {
    THINNING = 16, /* tests grow rarer, so that a run passes its goal by about 1/16 at most */
    SETTLING_SWEEPS = 96,
    RESTING_CYCLES = 3,
    CYCLES_AT_NOISE = 5,
    CYCLES_ON_PLATEAU = 100 /* conjugate gradients may gain nothing for long, and then go on */
};

/* A quantity has stalled when for so many iterations it has not fallen to this share. */
typedef struct {
    double share;
    double iterations;
} patience;

stopping_rule stopping_rule_of(const relax_spec *spec, double residual_of_zero, double residual_of_initial)
{
    const double larger = fmax(residual_of_zero, residual_of_initial);
    const double smaller = fmin(residual_of_zero, residual_of_initial);
    const double tolerance = relax_has_tolerance(spec) ? spec->tolerance.value : USUAL_TOLERANCE;
    const bool is_limited = spec->max_iterations.origin != ABSENT;
    return (stopping_rule){
        .method = (relax_method)spec->method.value,
        .omega = spec->omega.value,
        .decay_iterations = spec->decay_iterations,
        .residual = fmax(tolerance * (smaller > 0 ? smaller : larger), spec->absolute_tolerance.value),
        .floor_counts = !relax_has_tolerance(spec),
        .diverged_residual = DIVERGED_GROWTH * larger,
        .max_iterations = is_limited ? (uint64_t)spec->max_iterations.value : UINT64_MAX,
    };
}

stopping_rule stopping_rule_for_error(void)
{
    return (stopping_rule){.method = RELAX_MULTIGRID,
                           .decay_iterations = MULTIGRID_DECAY_CYCLES,
                           .residual = INFINITY,
                           .diverged_residual = INFINITY,
                           .max_iterations = UINT64_MAX};
}

/* Over-relaxing keeps each sweep's rounding alive for 1 / (2 - omega) sweeps. */
static double noise_gain(const stopping *self)
{
    return self->is_over_relaxing ? 2 / sqrt(2 - self->rule.omega) : 1;
}

static bool is_down_to_noise(const stopping *self)
{
    return self->latest.residual <= noise_gain(self) * self->latest.rounding_floor;
}

bool stopping_residual_is_far(const stopping *self, measurement latest)
{
    return latest.residual > fmax(self->rule.residual, noise_gain(self) * latest.rounding_floor);
}

/*
 * Far above the rounding floor, only a dead stop counts for sweeps: the largest residual may stand still
 * until the walls are felt everywhere, and varying coefficients slow a sweep by their contrast.
 */
static patience patience_of_sweeps(const stopping *self, double share_at_noise)
{
    const double decay = self->rule.decay_iterations;
    return is_down_to_noise(self) ? (patience){share_at_noise, 3 * decay}
                                  : (patience){0.999, 100 + 30 * decay};
}

static patience patience_with_residual(const stopping *self)
{
    if (self->rule.method != RELAX_MULTIGRID) {
        return patience_of_sweeps(self, 0.5);
    }
    const bool is_at_rest = self->moved_at == 0 || self->latest_at >= self->moved_at + RESTING_CYCLES;
    return (patience){0.5, is_down_to_noise(self) && is_at_rest ? CYCLES_AT_NOISE : CYCLES_ON_PLATEAU};
}

static patience patience_with_error(const stopping *self)
{
    if (self->rule.method != RELAX_MULTIGRID) {
        return patience_of_sweeps(self, 0.99);
    }
    return (patience){0.5, self->latest.may_plateau ? CYCLES_ON_PLATEAU : CYCLES_AT_NOISE};
}

static bool has_stalled(trend *self, uint64_t iteration, double value, patience wait)
{
    /* It may rise at first, and its fall from there is progress too. */
    const bool is_new_peak = wait.share * value > self->peak;
    self->peak = is_new_peak ? value : self->peak;
    if (isfinite(value) && (is_new_peak || value <= wait.share * self->mark)) {
        self->mark = value;
        self->marked_at = iteration;
    }
    return (double)(iteration - self->marked_at) >= wait.iterations;
}

bool stopping_residual_is_met(const stopping *self)
{
    return self->latest.residual <= self->rule.residual ||
           (self->rule.floor_counts && self->latest.residual <= self->latest.rounding_floor);
}

static bool error_is_met(const stopping *self)
{
    return self->latest.error <= self->latest.limits.wanted;
}

/* Whether the residual and the error have each met their goal or stopped falling. */
static bool has_come_to_rest(stopping *self)
{
    const measurement *const latest = &self->latest;
    const uint64_t now = self->latest_at;
    self->moved_at = latest->is_moving ? now : self->moved_at;
    const bool residual_rests =
        has_stalled(&self->of_residual, now, latest->residual, patience_with_residual(self)) ||
        stopping_residual_is_met(self);
    const bool error_rests =
        has_stalled(&self->of_error, now, latest->error, patience_with_error(self)) || error_is_met(self);
    return self->settling_until > 0 ? now >= self->settling_until : residual_rests && error_rests;
}

static stop_status status_on_latest(stopping *self)
{
    const measurement *const latest = &self->latest;
    if (!isfinite(latest->residual) || latest->residual > self->rule.diverged_residual) {
        return STOP_DIVERGED;
    }
    const bool is_at_rest = has_come_to_rest(self);
    const bool is_at_limit = self->latest_at >= self->rule.max_iterations;
    const bool is_good_enough = stopping_residual_is_met(self) && latest->error <= latest->limits.allowed;
    if (is_good_enough && (error_is_met(self) || is_at_rest || is_at_limit)) {
        return STOP_CONVERGED;
    }
    if (is_at_limit) {
        return STOP_AT_LIMIT;
    }
    const bool only_noise_is_left = is_at_rest || (self->rule.floor_counts && error_is_met(self));
    if (only_noise_is_left && self->is_over_relaxing && is_down_to_noise(self)) {
        self->is_over_relaxing = false;
        self->settling_until = self->latest_at + SETTLING_SWEEPS;
        return STOP_OVER_RELAXING;
    }
    return is_at_rest ? STOP_STALLED : STOP_NOT_YET;
}

stop_status stopping_judge(stopping *self, uint64_t iteration, measurement latest)
{
    self->latest = latest;
    self->latest_at = iteration;
    self->status = status_on_latest(self);
    return self->status;
}

stopping stopping_begin(stopping_rule rule, uint64_t iteration, measurement first)
{
    stopping self = {.rule = rule,
                     .is_over_relaxing = rule.method == RELAX_SOR && rule.omega > 1,
                     .of_residual = {first.residual, iteration, first.residual},
                     .of_error = {first.error, iteration, first.error}};
    stopping_judge(&self, iteration, first);
    return self;
}

bool stopping_is_over(const stopping *self)
{
    return self->status >= STOP_CONVERGED;
}

static uint64_t within_limit(const stopping *self, uint64_t iteration)
{
    return iteration > self->rule.max_iterations ? self->rule.max_iterations : iteration;
}

uint64_t stopping_next_test(const stopping *self)
{
    static const uint64_t MIN_BETWEEN[] = {[RELAX_MULTIGRID] = 1, [RELAX_JACOBI] = 48, [RELAX_SOR] = 24};
    const uint64_t interval = MIN_BETWEEN[self->rule.method];
    const bool is_thinned = self->rule.method != RELAX_MULTIGRID && self->settling_until == 0;
    const uint64_t multiple = is_thinned ? 1 + self->latest_at / THINNING / interval : 1;
    return within_limit(self, self->latest_at + multiple * interval);
}

uint64_t stopping_expected_total(const stopping *self)
{
    if (stopping_is_over(self)) {
        return self->latest_at;
    }
    const measurement *const latest = &self->latest;
    const double residual_to_go = self->of_residual.mark / fmax(self->rule.residual, latest->rounding_floor);
    const double error_to_go =
        error_is_met(self) || isinf(latest->error) ? 1 : latest->error / latest->limits.wanted;
    const double e_folds = log(fmax(residual_to_go, error_to_go));
    const double more = self->rule.decay_iterations * fmin(fmax(e_folds, 1), 40);
    return within_limit(self, stopping_next_test(self) + (uint64_t)fmin(more, 0x1p53));
}

static const char *advice_at_noise(const stopping *self, const relax_spec *spec)
{
    const bool is_fp32 = spec->grid.precision.value == GRID_FP32;
    if (relax_has_tolerance(spec)) {
        return is_fp32
                   ? "that is the rounding floor of fp32, so use fp64, or give no tolerance to stop there"
                   : "that is the rounding floor of fp64, so raise the tolerance, or give none to stop there";
    }
    if (self->rule.method != RELAX_MULTIGRID) {
        return is_fp32 ? "sweeps lose so small a change in rounding, so use the method multigrid, or fp64"
                       : "sweeps lose so small a change in rounding, so use the method multigrid";
    }
    return advice_on_rounding(spec);
}

static const char *advice_for(const stopping *self, const relax_spec *spec)
{
    if (self->status == STOP_DIVERGED) {
        return spec->method.value == RELAX_JACOBI && spec->omega.value > 1
                   ? "jacobi needs an omega of at most 1"
                   : "the numbers outgrew the precision; choose units that bring them nearer to 1";
    }
    if (self->status == STOP_AT_LIMIT) {
        return spec->method.value == RELAX_MULTIGRID ? "raise max_iterations or the tolerance"
                                                     : "raise max_iterations, or use the method multigrid";
    }
    if (is_down_to_noise(self)) {
        return advice_at_noise(self, spec);
    }
    if (self->latest.residual < TINY_RESIDUAL[spec->grid.precision.value] ||
        (spec->method.value == RELAX_MULTIGRID && relax_is_uniform(spec))) {
        return "choose units that bring the numbers nearer to 1";
    }
    if (spec->method.value == RELAX_MULTIGRID) {
        return "lower the contrast in alpha, or raise the tolerance";
    }
    return spec->method.value == RELAX_JACOBI && spec->omega.value >= 1 &&
                   !box_has_dirichlet_wall(&spec->grid.box)
               ? "use the method multigrid, or an omega of 0.9, which damps a checkerboard too"
               : "use the method multigrid";
}

static phrase shortfall_of(const stopping *self)
{
    const measurement *const latest = &self->latest;
    phrase words;
    if (!stopping_residual_is_met(self) || self->status == STOP_DIVERGED) {
        snprintf(words.text, sizeof words.text, "a residual of %.3g where %.3g was wanted",
                 fabs(latest->residual), self->rule.residual);
    } else if (isfinite(latest->error)) {
        snprintf(words.text, sizeof words.text, "an error of about %.2g in u where %.2g is allowed",
                 latest->error, latest->limits.allowed);
    } else {
        snprintf(words.text, sizeof words.text, "an unknown error in u");
    }
    return words;
}

bool stopping_explain(const stopping *self, const relax_spec *spec, failure *why)
{
    static const char *const ENDINGS[] = {
        [STOP_STALLED] = "stalled", [STOP_DIVERGED] = "diverged", [STOP_AT_LIMIT] = "reached max_iterations"};
    return self->status == STOP_CONVERGED ||
           fail(why, FAIL_NOT_CONVERGED, NULL, "the solve %s after %" PRIu64 " %s, with %s; %s",
                ENDINGS[self->status], self->latest_at,
                self->rule.method == RELAX_MULTIGRID ? "cycles" : "sweeps", shortfall_of(self).text,
                advice_for(self, spec));
}
