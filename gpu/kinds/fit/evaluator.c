#include "gpu/kinds/fit/evaluator.h"

#include <string.h>

typedef struct point_request {
    double values[MAX_PARAMETERS];
    bool is_pending;
    bool is_solved;
} point_request;

bool evaluator_open(evaluator *self, job_run *run)
{
    const fit_spec *const spec = run->spec->own;
    self->run = run;
    self->spec = spec;
    self->stride = spec->expectation.model.sample.cells;
    if (!observed_load(&self->data, run, &spec->expectation.model, &spec->expectation.layout)) {
        return false;
    }
    self->spectra = run_allocate(run, spec->spectra_at_once * self->stride, sizeof *self->spectra);
    self->requests = run_allocate(run, spec->spectra_at_once, sizeof *self->requests);
    self->batch = run_allocate(run, spec->spectra_at_once, sizeof *self->batch);
    if (self->spectra == NULL || self->requests == NULL || self->batch == NULL) {
        return false;
    }
    self->solver = spectra_create(run, &spec->expectation);
    return self->solver != NULL;
}

void evaluator_close(evaluator *self)
{
    if (self->run != NULL) {
        spectra_destroy(self->solver);
        run_free(self->run, self->batch);
        run_free(self->run, self->requests);
        run_free(self->run, self->spectra);
        observed_free(&self->data, self->run);
    }
}

void evaluator_request(evaluator *self, int buffer, const double *values)
{
    point_request *const request = &self->requests[buffer];
    memcpy(request->values, values, (size_t)self->spec->parameter_count * sizeof *values);
    request->is_pending = true;
    request->is_solved = false;
}

bool evaluator_solve(evaluator *self)
{
    int count = 0;
    for (int buffer = 0; buffer < self->spec->spectra_at_once; buffer++) {
        if (self->requests[buffer].is_pending) {
            self->batch[count++] = (spectrum_point){.values = self->requests[buffer].values,
                                                    .level = self->level,
                                                    .cells = self->spectra + buffer * self->stride};
        }
    }
    if (count > 0 && !spectra_solve(self->solver, self->batch, count)) {
        return false;
    }
    for (int i = 0; i < count; i++) {
        point_request *const request = &self->requests[(self->batch[i].cells - self->spectra) / self->stride];
        request->is_pending = false;
        request->is_solved = self->batch[i].why.code == FAIL_NONE;
        self->evaluations += request->is_solved;
    }
    return true;
}

double *evaluator_take(evaluator *self, int buffer)
{
    if (!self->requests[buffer].is_solved) {
        return NULL;
    }
    self->requests[buffer].is_solved = false;
    double *const cells = self->spectra + buffer * self->stride;
    observed_expect(&self->data, cells);
    return cells;
}

spectrum_point *evaluator_solve_one(evaluator *self, const double *values)
{
    evaluator_request(self, 0, values);
    return evaluator_solve(self) ? &self->batch[0] : NULL;
}

bool evaluator_accepts(const evaluator *self, const double *values)
{
    diffusion_instance instance;
    failure unused;
    const bool is_valid = diffusion_instantiate(&self->spec->expectation.model, values, &instance, &unused);
    diffusion_instance_free(&instance);
    return is_valid;
}

bool evaluator_for_each(const evaluator *self, int count, void (*work)(void *context, int index),
                        void *context)
{
    run_begin_host_work(self->run);
#pragma omp parallel for schedule(dynamic) num_threads(self->run->stream->host_threads) if (count > 1)
    for (int index = 0; index < count; index++) {
        work(context, index);
    }
    return run_end_host_work(self->run);
}
