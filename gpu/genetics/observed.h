/* An observed spectrum, and the Poisson likelihood of a model's. */
#pragma once

#include "gpu/genetics/spectrum.h"
#include "gpu/runtime/simulation.h"
#include "protocol/genetics/data.h"

/* A cell that the likelihood sums over. */
typedef struct {
    int32_t cell;
    float share; /* 0.5 where folding shares the sites with the cell's mirror, else 1 */
} used_cell;

typedef struct {
    frequency_spectrum spectrum; /* laid out and folded as the model's is, with NaN where masked */
    bool has_free_scale;

    int64_t count; /* of the used cells */
    used_cell *used;
    double *sites; /* in each of them */
    double total;
    double log_factorials;
} observed_data;

/* Reads the data into a zeroed struct, as host work. Free it whether or not this succeeds. */
bool observed_load(observed_data *self, job_run *run, const diffusion_model *model,
                   const data_layout *layout);
void observed_free(observed_data *self, job_run *run);

/* Replaces an unfolded spectrum by its sites in the used cells, which then come first. */
void observed_select(const observed_data *self, double *cells);

/* The same for a model's spectrum, which is scaled to the data if its scale is free. Returns that factor. */
double observed_expect(const observed_data *self, double *cells);

/* Of what observed_expect leaves. */
double observed_log_likelihood(const observed_data *self, const double *expected);
