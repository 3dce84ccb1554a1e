/* Brings spectra from the layout of a data file to that of the model's sample. */
#pragma once

#include "gpu/runtime/simulation.h"
#include "protocol/genetics/data.h"

/*
 * Projects `count` spectra down to the sample's sizes, as dadi does, and puts their axes in its order. A NaN
 * spreads to every cell that its sites could reach. Returns memory of run_allocate's, or NULL.
 */
double *project_to_sample(job_run *run, const data_layout *layout, const sample_plan *sample,
                          const double *spectra, int64_t count);
