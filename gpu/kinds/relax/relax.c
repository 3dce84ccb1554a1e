/* `relax` as a simulation. A step is one sweep or cycle, of the job's method or of a reference solve. */
#include "gpu/kinds/relax/relax.h"

#include "gpu/kinds/relax/amg/aggregates.h"
#include "gpu/kinds/relax/load.h"
#include "gpu/kinds/relax/medium.h"
#include "gpu/kinds/relax/report.h"
#include "gpu/kinds/relax/solvers/convergence.h"
#include "protocol/base/number.h"

#include <inttypes.h>

enum {
    MAX_RECORDS = 256 /* in a slice */
};

typedef struct {
    relax_problem problem;
    relax_solver solver;
    uint64_t iteration;
    bool is_tested;
    convergence control; /* if so */

    /* What the last slice left for `record`. Residuals are measured on the device, without waiting. */
    relax_reduction *residuals;
    uint64_t recorded_at[MAX_RECORDS];
    size_t records;
} relax_state;

static bool record(void *state, job_run *run)
{
    relax_state *const self = state;
    const size_t records = self->records;
    self->records = 0;
    if (records == 0 || !run_wants(run, RELAX_RESIDUALS_CSV)) {
        return true;
    }
    relax_reduction residuals[MAX_RECORDS];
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
static relax_reduction *add_record(relax_state *self, uint64_t iteration)
{
    self->recorded_at[self->records] = iteration;
    return &self->residuals[self->records++];
}

static bool create(void *state, job_run *run)
{
    relax_state *const self = state;
    relax_problem *const problem = &self->problem;
    if (!problem_open(problem, run) || !medium_load(problem) || !load_complete(problem)) {
        return false;
    }
    const relax_spec *const spec = problem->spec;
    self->is_tested = spec->iterations.origin == ABSENT;
    self->residuals = problem_allocate(problem, MAX_RECORDS * sizeof *self->residuals);
    if (!problem_is_ok(problem)) {
        return false;
    }
    relax_reduction *const residual = wants_residuals(self, run) ? add_record(self, 0) : NULL;
    solver_open(&self->solver, problem, (relax_method)spec->method.value, residual);
    if (self->is_tested) {
        convergence_open(&self->control, &self->solver, residual);
    }
    run->steps =
        self->is_tested ? convergence_steps_left(&self->control, 0) : (uint64_t)spec->iterations.value;
    return problem_is_ok(problem) && record(self, run);
}

/* The next iteration whose residual is wanted, or else the last. */
static uint64_t next_stop(const relax_state *self, const job_run *run)
{
    const integer_field *const every = &self->problem.spec->every;
    if (self->is_tested) {
        return convergence_next_test(&self->control);
    }
    if (every->origin == ABSENT || !run_wants(run, RELAX_RESIDUALS_CSV)) {
        return run->steps;
    }
    const int64_t next_multiple = ((int64_t)self->iteration / every->value + 1) * every->value;
    return (uint64_t)lesser(next_multiple, (int64_t)run->steps);
}

/* A fused pass takes as long for fewer sweeps, so slices are made of whole ones. */
static uint64_t grain_of(const relax_problem *problem)
{
    const int method = problem->spec->method.value;
    const fusion type = method == RELAX_JACOBI ? FUSED_JACOBI : FUSED_RED_BLACK;
    return method == RELAX_MULTIGRID
               ? 1
               : (uint64_t)greater(problem->backend->fused_sweeps(&problem->level, type, MAX_TASK_SWEEPS), 1);
}

static bool can_iterate(const relax_state *self, const job_run *run)
{
    const bool has_more = self->is_tested ? convergence_steps_left(&self->control, self->iteration) > 0 &&
                                                !convergence_awaits_reference(&self->control)
                                          : self->iteration < run->steps;
    return has_more && self->records < MAX_RECORDS && problem_is_ok(&self->problem);
}

/* Returns how many iterations it ran. */
static uint64_t iterate(relax_state *self, job_run *run, uint64_t quota)
{
    const uint64_t grain = grain_of(&self->problem);
    const uint64_t first = self->iteration;
    const uint64_t limit = first + (quota > grain ? quota / grain * grain : grain);
    while (self->iteration < limit && can_iterate(self, run)) {
        const uint64_t stop = next_stop(self, run);
        const uint64_t target = stop < limit ? stop : limit;
        relax_reduction *const residual =
            target == stop && wants_residuals(self, run) ? add_record(self, stop) : NULL;
        solver_advance(&self->solver, target - self->iteration, residual);
        self->iteration = target;
        if (self->is_tested && residual != NULL) {
            convergence_test(&self->control, target, residual);
        }
    }
    return self->iteration - first;
}

static uint64_t step(void *state, job_run *run, uint64_t done, uint64_t quota)
{
    relax_state *const self = state;
    if (!self->is_tested) {
        return iterate(self, run, quota);
    }
    /* A reference takes one cycle a slice, since the quota may be a count of sweeps. */
    uint64_t steps = 1;
    if (convergence_awaits_reference(&self->control)) {
        convergence_advance_reference(&self->control);
    } else {
        steps = iterate(self, run, quota);
    }
    run->steps = done + steps + convergence_steps_left(&self->control, self->iteration);
    return steps;
}

static bool transfer(void *state, job_run *run, checkpoint *saved)
{
    relax_state *const self = state;
    relax_problem *const problem = &self->problem;
    return checkpoint_tie_to_backend(saved) &&
           checkpoint_host(saved, &self->iteration, sizeof self->iteration) &&
           checkpoint_array(saved, problem, problem->solution, problem->level.shape) &&
           (!self->is_tested || convergence_transfer(&self->control, saved)) &&
           solver_transfer(&self->solver, saved) && device_wait(run->stream);
}

static json_t *finish(void *state, job_run *run)
{
    relax_state *const self = state;
    const relax_spec *const spec = self->problem.spec;
    const bool is_multigrid = spec->method.value == RELAX_MULTIGRID;
    run->work = (double)shape_cells(spec->grid.box.shape) * (is_multigrid ? 1 : (double)self->iteration);
    run->work_unit = is_multigrid ? "unknowns" : "cell updates";

    json_t *const result = json_pack("{s:I, s:n}", "iterations", (json_int_t)self->iteration, "converged");
    if (!relax_report(&self->problem, result)) {
        json_decref(result);
        return NULL;
    }
    if (self->is_tested) {
        json_object_set_new(result, "converged", json_boolean(convergence_conclude(&self->control)));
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
    convergence_close(&self->control);
    solver_close(&self->solver);
    aggregates_free(self->problem.aggregates);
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
