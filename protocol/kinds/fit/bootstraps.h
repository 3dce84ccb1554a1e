/* The key `bootstraps`: a .npy file of spectra, indexed [replicate, the axes of the data's file]. */
#pragma once

#include "protocol/kinds/fit/spec.h"

/* Checks the array's shape against the data's, and sets `replicates`. */
bool bootstraps_resolve(fit_spec *spec, const job_inputs *inputs, failure *why);

/*
 * Checks the values and, unless `spectra` is NULL, stores them there in C order. A cell that the data masks
 * may hold anything, and is stored as 0.
 */
bool bootstraps_read(const fit_spec *spec, const job_inputs *inputs, double *spectra, failure *why);

/* For validation: reads the data and the bootstraps through, once for a whole sweep. */
bool bootstraps_check(const fit_spec *spec, const job_inputs *inputs, failure *why);
