/* Pictures of spectra. Three or more demes are shown a pair at a time, summed over the others. */
#pragma once

#include "gpu/genetics/spectrum.h"
#include "gpu/runtime/simulation.h"

bool spectrum_write_picture(const frequency_spectrum *spectrum, job_run *run, int output);

/* The data, the model and their residuals side by side. `data` is laid out alike, with NaN where masked. */
bool spectrum_write_comparison(const frequency_spectrum *model, const double *data, job_run *run, int output);
