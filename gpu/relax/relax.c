/* `relax` as a simulation. A step is one sweep or cycle. */
#include "gpu/relax/relax.h"

#include "gpu/relax/fields.h"
#include "gpu/relax/levels.h"
#include "gpu/relax/method.h"
#include "gpu/relax/report.h"
#include "gpu/relax/stopping.h"
#include "protocol/memory.h"
#include "protocol/number.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    MOST_RECORDS = 256, /* in a slice */
    FLOOR_EPSILONS = 8
};

typedef struct {
    relax_problem problem;
    const solving_method *method;
    void *method_state;
    bool is_tested;
    stopping end;

    /* What the last slice left for `record`. Residuals are measured on the device, without waiting. */
    relax_tally *residuals;
    uint64_t recorded_at[MOST_RECORDS];
    size_t records;
} relax_state;

static const solving_method *method_for(const relax_spec *spec)
{
    if (spec->method.value != RELAX_MULTIGRID) {
        return &SWEEPING_METHOD;
    }
    return relax_is_uniform(spec) ? &MULTIGRID_METHOD : &CONJUGATE_METHOD;
}

static bool record(void *state, job_run *run)
{
    relax_state *const self = state;
    const size_t records = self->records;
    self->records = 0;
    if (records == 0 || !run_wants(run, RELAX_RESIDUALS_CSV)) {
        return true;
    }
    relax_tally residuals[MOST_RECORDS];
    FILE *const file = run_output(run, RELAX_RESIDUALS_CSV);
    if (file == NULL || !device_read(run->stream, residuals, self->residuals, records * sizeof *residuals)) {
        return false;
    }
    for (size_t k = 0; k < records; k++) {
        const double residual = residuals[k].peaks[LARGEST_RESIDUAL];
        fprintf(file, "%s%" PRIu64 ",%s\n", self->recorded_at[k] == 0 ? "iteration,residual\n" : "",
                self->recorded_at[k], isfinite(residual) ? number_write_real(residual).text : "nan");
    }
    return true;
}

static bool wants_residuals(const relax_state *self, const job_run *run)
{
    return self->is_tested || run_wants(run, RELAX_RESIDUALS_CSV);
}

/* Takes the next record, and returns where its residual goes. */
static relax_tally *add_record(relax_state *self, uint64_t iteration)
{
    self->recorded_at[self->records] = iteration;
    return &self->residuals[self->records++];
}

static residual_test read_latest(relax_state *self)
{
    const relax_tally latest = problem_read_tally(&self->problem, &self->residuals[self->records - 1]);
    return (residual_test){latest.peaks[LARGEST_RESIDUAL],
                           FLOOR_EPSILONS * problem_epsilon(&self->problem) *
                               latest.peaks[LARGEST_DIAGONAL_TERM],
                           self->problem.is_moving};
}

static bool create(void *state, job_run *run)
{
    relax_state *const self = state;
    relax_problem *const problem = &self->problem;
    if (!problem_open(problem, run) || !fields_load_all(problem)) {
        return false;
    }
    const relax_spec *const spec = problem->spec;
    self->is_tested = spec->iterations.origin == ABSENT;
    self->residuals = problem_allocate(problem, MOST_RECORDS * sizeof *self->residuals);
    self->method = method_for(spec);
    self->method_state = must_allocate(self->method->state_size);
    if (!problem_is_sound(problem)) {
        return false;
    }
    self->method->create(self->method_state, problem,
                         wants_residuals(self, run) ? add_record(self, 0) : NULL);
    if (self->is_tested) {
        self->end = stopping_begin(spec, problem->largest_load, read_latest(self));
    }
    run->steps = self->is_tested ? stopping_expected_total(&self->end) : (uint64_t)spec->iterations.value;
    return problem_is_sound(problem) && record(self, run);
}

/* The next iteration after `done` whose residual is wanted, or else the last. */
static uint64_t next_stop(const relax_state *self, const job_run *run, uint64_t done)
{
    const integer_field *const every = &self->problem.spec->every;
    if (self->is_tested) {
        return stopping_next_test(&self->end);
    }
    if (every->origin == ABSENT || !run_wants(run, RELAX_RESIDUALS_CSV)) {
        return run->steps;
    }
    return (uint64_t)lesser(((int64_t)done / every->value + 1) * every->value, (int64_t)run->steps);
}

static void stop_over_relaxing(relax_problem *problem)
{
    level_prepare_sweeps(problem, &problem->level, 1, false);
}

static void test_latest(relax_state *self, job_run *run, uint64_t iteration)
{
    if (stopping_judge(&self->end, iteration, read_latest(self)) == STOP_OVER_RELAXING) {
        stop_over_relaxing(&self->problem);
    }
    run->steps = stopping_expected_total(&self->end);
}

/* A fused pass takes as long for fewer sweeps, so slices are made of whole ones. */
static uint64_t grain_of(const relax_problem *problem)
{
    const int method = problem->spec->method.value;
    const fusion type = method == RELAX_JACOBI ? FUSED_JACOBI : FUSED_RED_BLACK;
    return method == RELAX_MULTIGRID
               ? 1
               : (uint64_t)greater(problem->backend->fused_sweeps(&problem->level, type, MOST_TASK_SWEEPS),
                                   1);
}

static uint64_t step(void *state, job_run *run, uint64_t done, uint64_t quota)
{
    relax_state *const self = state;
    const uint64_t grain = grain_of(&self->problem);
    const uint64_t limit = done + (quota > grain ? quota / grain * grain : grain);
    uint64_t reached = done;
    while (reached < limit && reached < run->steps && self->records < MOST_RECORDS &&
           problem_is_sound(&self->problem)) {
        const uint64_t stop = next_stop(self, run, reached);
        const uint64_t target = stop < limit ? stop : limit;
        const bool is_measured = target == stop && wants_residuals(self, run);
        self->method->advance(self->method_state, &self->problem, target - reached,
                              is_measured ? add_record(self, stop) : NULL);
        reached = target;
        if (self->is_tested && is_measured) {
            test_latest(self, run, reached);
        }
    }
    return reached - done;
}

static bool transfer_stopping(relax_state *self, checkpoint *saved)
{
    const bool was_over_relaxing = self->end.is_over_relaxing;
    self->end.spec = NULL; /* an address means nothing to another process */
    const bool moved = checkpoint_host(saved, &self->end, sizeof self->end);
    self->end.spec = self->problem.spec;
    if (moved && was_over_relaxing && !self->end.is_over_relaxing) {
        stop_over_relaxing(&self->problem);
    }
    return moved;
}

static bool transfer(void *state, job_run *run, checkpoint *saved)
{
    relax_state *const self = state;
    relax_problem *const problem = &self->problem;
    if (!checkpoint_tie_to_backend(saved) || !transfer_stopping(self, saved) ||
        !checkpoint_array(saved, problem, problem->solution, problem->level.shape)) {
        return false;
    }
    return (self->method->transfer == NULL || self->method->transfer(self->method_state, problem, saved)) &&
           device_wait(run->stream);
}

static json_t *finish(void *state, job_run *run)
{
    relax_state *const self = state;
    const relax_spec *const spec = self->problem.spec;
    const bool is_multigrid = spec->method.value == RELAX_MULTIGRID;
    run->work = (double)shape_cells(spec->box.shape) * (is_multigrid ? 1 : (double)run->steps);
    run->work_unit = is_multigrid ? "unknowns" : "cell updates";

    json_t *const converged =
        self->is_tested ? json_boolean(self->end.verdict == STOP_CONVERGED) : json_null();
    json_t *const result =
        json_pack("{s:I, s:o}", "iterations", (json_int_t)run->steps, "converged", converged);
    if (!relax_report(&self->problem, result)) {
        json_decref(result);
        return NULL;
    }
    if (self->is_tested) {
        stopping_explain(&self->end, &run->why);
    } else if (json_is_null(json_object_get(result, "residual"))) {
        run_warn(run, "diverged", "the field is no longer finite%s",
                 spec->method.value == RELAX_JACOBI && spec->omega.value > 1
                     ? "; jacobi needs an omega of at most 1"
                     : "");
    }
    return result;
}

static void destroy(void *state, job_run *run)
{
    (void)run;
    relax_state *const self = state;
    if (self->method != NULL && self->method->destroy != NULL) {
        self->method->destroy(self->method_state);
    }
    free(self->method_state);
    problem_close(&self->problem);
}

const simulation RELAX_SIMULATION = {
    .kind = &RELAX_KIND,
    .state_size = sizeof(relax_state),
    .create = create,
    .step = step,
    .record = record,
    .transfer = transfer,
    .finish = finish,
    .destroy = destroy,
};
