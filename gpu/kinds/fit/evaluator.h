/*
 * The expected data at many points of parameters at once. A caller requests points for some of the numbered
 * buffers, has all of them solved in one batch, and then takes each buffer's spectrum.
 */
#pragma once

#include "gpu/genetics/diffusion/solver.h"
#include "gpu/genetics/observed.h"
#include "protocol/kinds/fit/spec.h"

typedef struct {
    job_run *run;
    const fit_spec *spec;
    observed_data data;
    spectrum_solver *solver;
    int64_t stride;  /* from one buffer to the next */
    double *spectra; /* the spec's `spectra_at_once` buffers */
    struct point_request *requests;
    spectrum_point *batch;

    /* For the caller to checkpoint. */
    int level; /* of the solver's refinement */
    int64_t evaluations;
} evaluator;

/* Fills a zeroed struct. Close it whether or not this succeeds. */
bool evaluator_open(evaluator *self, job_run *run);
void evaluator_close(evaluator *self);

/* Threads may request, and take, different buffers at the same time. */
void evaluator_request(evaluator *self, int buffer, const double *values);

/* False if the job has failed or must stop. */
bool evaluator_solve(evaluator *self);

/*
 * Returns the expected sites in the data's used cells, which the caller may overwrite; or NULL if the model
 * is not valid at that point. Each solution can be taken once.
 */
double *evaluator_take(evaluator *self, int buffer);

/* Solves one point, in buffer 0, and leaves its spectrum as the solver gives it. NULL as for evaluator_solve.
 */
spectrum_point *evaluator_solve_one(evaluator *self, const double *values);

/* Whether the model is valid at a point, which takes no solving. */
bool evaluator_accepts(const evaluator *self, const double *values);

/* Calls `work` for each index below `count`, on the host's cores. Returns as run_keep_going does. */
bool evaluator_for_each(const evaluator *self, int count, void (*work)(void *context, int index),
                        void *context);
