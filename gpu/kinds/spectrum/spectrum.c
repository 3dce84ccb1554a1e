/*
 * `spectrum` as a simulation: one point, solved at finer and finer levels until it is within its tolerance. A
 * step is a microsecond by the solver's estimate.
 */
#include "gpu/kinds/spectrum/spectrum.h"

#include "gpu/genetics/diffusion/solver.h"
#include "gpu/genetics/expectation_result.h"
#include "gpu/genetics/spectrum_file.h"
#include "gpu/genetics/spectrum_picture.h"
#include "protocol/kinds/spectrum/spec.h"

typedef struct {
    spectrum_solver *solver;
    spectrum_point point;
    observed_data observed;
    failure shortfall; /* if no level is within the tolerance */
} spectrum_state;

static bool create(void *state, job_run *run)
{
    spectrum_state *const self = state;
    const expectation_spec *const spec = &((const spectrum_spec *)run->spec->own)->expected;
    run->steps = 1 + (uint64_t)(run->spec->cost.seconds[run->stream->owner->type] * 1e6);
    run->work_unit = "spectra";
    self->point.level = FIRST_LEVEL;
    self->point.cells = run_allocate(run, spec->model.sample.cells, sizeof(double));
    self->solver = self->point.cells != NULL ? spectra_create(run, spec) : NULL;
    return self->solver != NULL &&
           (spec->data.origin == ABSENT || observed_load(&self->observed, run, &spec->model, &spec->layout));
}

static bool begin_level(spectrum_state *self)
{
    return !spectra_is_done(self->solver) || spectra_begin(self->solver, &self->point, 1);
}

/* Begins a finer level, if one is needed and can be had. */
static bool end_level(spectrum_state *self, job_run *run)
{
    spectrum_point *const point = &self->point;
    run->work++;
    if (point->why.code != FAIL_NONE && point->why.code != FAIL_NOT_CONVERGED) {
        run->why = point->why;
        return false;
    }
    const int level =
        point->error > point->tolerance ? spectra_next_level(self->solver, point, &self->shortfall) : -1;
    if (level < 0) {
        return true;
    }
    point->level = level;
    return begin_level(self);
}

static uint64_t step(void *state, job_run *run, uint64_t done, uint64_t quota)
{
    spectrum_state *const self = state;
    const uint64_t spent = begin_level(self) ? spectra_advance(self->solver, quota) : 0;
    if (spent == 0 || (spectra_is_done(self->solver) && !end_level(self, run))) {
        return 0;
    }
    run->steps = done + spent + spectra_time_left(self->solver);
    return spent;
}

static bool transfer(void *state, job_run *run, checkpoint *saved)
{
    (void)run;
    spectrum_state *const self = state;
    return checkpoint_tie_to_backend(saved) &&
           checkpoint_host(saved, &self->point.level, sizeof self->point.level) && begin_level(self) &&
           spectra_transfer(self->solver, saved);
}

static json_t *finish(void *state, job_run *run)
{
    spectrum_state *const self = state;
    const expectation_spec *const spec = &((const spectrum_spec *)run->spec->own)->expected;
    json_t *result = NULL;
    if (self->point.why.code == FAIL_NONE) {
        frequency_spectrum spectrum;
        result = expectation_result(run, spec, &self->point, &self->observed, &spectrum);
        if (result == NULL || (run_wants(run, SPECTRUM_FS) && !spectrum_write(&spectrum, run, SPECTRUM_FS)) ||
            (run_wants(run, SPECTRUM_PNG) && !spectrum_write_picture(&spectrum, run, SPECTRUM_PNG))) {
            json_decref(result);
            return NULL;
        }
    }
    run->why = self->shortfall;
    return result;
}

static void destroy(void *state, job_run *run)
{
    spectrum_state *const self = state;
    spectra_destroy(self->solver);
    observed_free(&self->observed, run);
    run_free(run, self->point.cells);
}

const simulation SPECTRUM_SIMULATION = {
    .kind = &SPECTRUM_KIND,
    .state_size = sizeof(spectrum_state),
    .create = create,
    .step = step,
    .transfer = transfer,
    .finish = finish,
    .destroy = destroy,
};
