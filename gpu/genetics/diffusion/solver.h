/*
 * Expected spectra for a batch of points of parameters, computed in slices.
 *
 * A point's result depends on its values and its level alone: not on the rest of the batch, on earlier
 * batches or on the slices. At one level it is a smooth function of the values.
 */
#pragma once

#include "gpu/genetics/diffusion/point.h"
#include "protocol/genetics/expectation.h"

typedef struct spectrum_solver spectrum_solver;

/* NULL if the job has failed. The spec must outlive it. */
spectrum_solver *spectra_create(job_run *run, const expectation_spec *spec);
void spectra_destroy(spectrum_solver *solver);

/* Begins a batch of any size, once the last is done. The points must stay in place until it is done. */
bool spectra_begin(spectrum_solver *solver, spectrum_point *points, int count);
bool spectra_is_done(const spectrum_solver *solver);

/*
 * Works on the batch for about `quota` microseconds, by its own estimate. Returns how many that was, and at
 * least 1; or 0 if the job has failed or must stop.
 */
uint64_t spectra_advance(spectrum_solver *solver, uint64_t quota);

/* In the same unit. 0 only once the batch is done. */
uint64_t spectra_time_left(const spectrum_solver *solver);

/* A whole batch, with other jobs given their turns on the way. False if the job has failed or must stop. */
bool spectra_solve(spectrum_solver *solver, spectrum_point *points, int count);

/* Saves a batch that is under way, or restores it after spectra_begin with the same values and levels. */
bool spectra_transfer(spectrum_solver *solver, checkpoint *saved);

/*
 * For a point that is not within its tolerance, or has failed as `not_converged`: the level to try next, or
 * -1 with the failure `not_converged` if none can be afforded.
 */
int spectra_next_level(const spectrum_solver *solver, const spectrum_point *point, failure *why);
