#include "gpu/relax/stopping.h"

#include <inttypes.h>

static const double USUAL_TOLERANCE = 1e-8;

/* A healthy solve may pass its first residual by alpha's contrast. */
static const double DIVERGED_GROWTH = 1e15;

enum {
    THINNING = 16, /* tests grow rarer, so that a run passes its goal by about 1/16 at most */
    SETTLING_SWEEPS = 96,
    RESTING_CYCLES = 3
};

/* A run has stalled when for so many iterations its residual has not fallen to this share. */
typedef struct {
    double share;
    double iterations;
} patience;

static bool floor_counts(const stopping *self)
{
    return self->spec->tolerance.origin == ABSENT;
}

/* Over-relaxing keeps each sweep's rounding alive for 1 / (2 - omega) sweeps. */
static bool is_down_to_noise(const stopping *self)
{
    const double gain = self->is_over_relaxing ? 2 / sqrt(2 - self->spec->omega.value) : 1;
    return self->latest.residual <= gain * self->latest.rounding_floor;
}

/*
 * Even at the rounding floor the run goes on for a while, since on a fine grid in fp32 the floor hides a
 * smooth error that is still large. Far above it, only a dead stop counts: the largest residual may stand
 * still until the walls are felt everywhere, and varying coefficients slow a sweep by their contrast.
 */
static patience patience_of(const stopping *self)
{
    const double decay = self->spec->decay_iterations;
    if (self->spec->method.value == RELAX_MULTIGRID) {
        const bool is_at_rest = self->moved_at == 0 || self->latest_at >= self->moved_at + RESTING_CYCLES;
        return (patience){0.5, is_down_to_noise(self) && is_at_rest ? 5 : 100};
    }
    return is_down_to_noise(self) ? (patience){0.5, 3 * decay} : (patience){0.999, 100 + 30 * decay};
}

static bool has_stalled(stopping *self)
{
    if (self->settling_until > 0) {
        return self->latest_at >= self->settling_until;
    }
    self->moved_at = self->latest.is_moving ? self->latest_at : self->moved_at;
    const patience wait = patience_of(self);

    /* The residual may rise at first, and its fall from there is progress too. */
    const bool is_new_peak = wait.share * self->latest.residual > self->peak;
    self->peak = is_new_peak ? self->latest.residual : self->peak;
    if (is_new_peak || self->latest.residual <= wait.share * self->mark) {
        self->mark = self->latest.residual;
        self->marked_at = self->latest_at;
    }
    return (double)(self->latest_at - self->marked_at) >= wait.iterations;
}

static stop_verdict verdict_on_latest(stopping *self)
{
    const double residual = self->latest.residual;
    if (!isfinite(residual) || residual > DIVERGED_GROWTH * self->first) {
        return STOP_DIVERGED;
    }
    if (residual <= self->target) {
        return STOP_CONVERGED;
    }
    const bool is_stalled = has_stalled(self);
    const bool is_at_limit = self->spec->max_iterations.origin != ABSENT &&
                             self->latest_at >= (uint64_t)self->spec->max_iterations.value;
    const bool is_at_floor = floor_counts(self) && residual <= self->latest.rounding_floor;
    if (is_at_floor && (is_stalled || is_at_limit)) {
        return STOP_CONVERGED;
    }
    if (is_at_limit) {
        return STOP_AT_LIMIT;
    }
    if (is_stalled && self->is_over_relaxing && is_down_to_noise(self)) {
        self->is_over_relaxing = false;
        self->settling_until = self->latest_at + SETTLING_SWEEPS;
        return STOP_OVER_RELAXING;
    }
    return is_stalled ? STOP_STALLED : STOP_NOT_YET;
}

stop_verdict stopping_judge(stopping *self, uint64_t iteration, residual_test test)
{
    self->latest = test;
    self->latest_at = iteration;
    self->verdict = verdict_on_latest(self);
    return self->verdict;
}

stopping stopping_begin(const relax_spec *spec, double residual_of_zero, residual_test initial)
{
    const double larger = fmax(residual_of_zero, initial.residual);
    const double smaller = fmin(residual_of_zero, initial.residual);
    stopping self = {spec, .first = larger, .mark = initial.residual, .peak = initial.residual,
                     .is_over_relaxing = spec->method.value == RELAX_SOR && spec->omega.value > 1};
    const double tolerance = floor_counts(&self) ? USUAL_TOLERANCE : spec->tolerance.value;
    self.target = fmax(tolerance * (smaller > 0 ? smaller : larger), spec->absolute_tolerance.value);
    stopping_judge(&self, 0, initial);
    return self;
}

bool stopping_is_over(const stopping *self)
{
    return self->verdict >= STOP_CONVERGED;
}

static uint64_t within_limit(const stopping *self, uint64_t iteration)
{
    const integer_field *const limit = &self->spec->max_iterations;
    return limit->origin != ABSENT && iteration > (uint64_t)limit->value ? (uint64_t)limit->value : iteration;
}

uint64_t stopping_next_test(const stopping *self)
{
    static const uint64_t LEAST_BETWEEN[] = {[RELAX_MULTIGRID] = 1, [RELAX_JACOBI] = 48, [RELAX_SOR] = 24};
    const uint64_t least = LEAST_BETWEEN[self->spec->method.value];
    const bool is_thinned = self->spec->method.value != RELAX_MULTIGRID && self->settling_until == 0;
    const uint64_t multiple = is_thinned ? 1 + self->latest_at / THINNING / least : 1;
    return within_limit(self, self->latest_at + multiple * least);
}

uint64_t stopping_expected_total(const stopping *self)
{
    if (stopping_is_over(self)) {
        return self->latest_at;
    }
    const double e_folds = log(self->mark / fmax(self->target, self->latest.rounding_floor));
    const double more = self->spec->decay_iterations * fmin(fmax(e_folds, 1), 40);
    return within_limit(self, stopping_next_test(self) + (uint64_t)fmin(more, 0x1p53));
}

static const char *advice_for(const stopping *self)
{
    const relax_spec *const spec = self->spec;
    if (self->verdict == STOP_DIVERGED) {
        return spec->method.value == RELAX_JACOBI && spec->omega.value > 1
                   ? "jacobi needs an omega of at most 1"
                   : "the numbers outgrew the precision; choose units that bring them nearer to 1";
    }
    if (self->verdict == STOP_AT_LIMIT) {
        return spec->method.value == RELAX_MULTIGRID ? "raise max_iterations or the tolerance"
                                                     : "raise max_iterations, or use the method multigrid";
    }
    if (is_down_to_noise(self)) {
        return spec->precision.value == RELAX_FP32
                   ? "that is the rounding floor of fp32, so use fp64, or give no tolerance to stop there"
                   : "that is the rounding floor of fp64, so raise the tolerance, or give none to stop there";
    }
    if (spec->method.value == RELAX_MULTIGRID) {
        return relax_is_uniform(spec) ? "choose units that bring the numbers nearer to 1"
                                      : "lower the contrast in alpha, or raise the tolerance";
    }
    return spec->method.value == RELAX_JACOBI && spec->omega.value >= 1 && !box_has_dirichlet_wall(&spec->box)
               ? "use the method multigrid, or an omega of 0.9, which damps a checkerboard too"
               : "use the method multigrid";
}

bool stopping_explain(const stopping *self, failure *why)
{
    static const char *const ENDINGS[] = {
        [STOP_STALLED] = "stalled", [STOP_DIVERGED] = "diverged", [STOP_AT_LIMIT] = "reached max_iterations"};
    return self->verdict == STOP_CONVERGED ||
           fail(why, FAIL_NOT_CONVERGED, NULL,
                "the solve %s after %" PRIu64 " %s, with a residual of %.3g where %.3g was wanted; %s",
                ENDINGS[self->verdict], self->latest_at,
                self->spec->method.value == RELAX_MULTIGRID ? "cycles" : "sweeps",
                fabs(self->latest.residual), self->target, advice_for(self));
}
