/* The joint site-frequency spectrum of the sample: flat, with the last sampled deme varying fastest. */
#pragma once

#include "gpu/kinds/population/pool.h"

/* Unfolded, with both corners 0; or NULL. The caller frees it. */
double *spectrum_of(const gene_pool *pool, job_run *run);

/* In spectrum_expected.c: adds each mutation's chance of falling in each cell. */
bool spectrum_add_expected(double *spectrum, const gene_pool *pool, job_run *run, const sampling *plan);

void spectrum_fold(const population_spec *spec, double *spectrum);

/* In dadi's text format. */
bool spectrum_write(job_run *run, const double *spectrum);

/* Steps `copies`, one for each axis and all 0 at first, on to the next cell. */
static inline void spectrum_next_cell(const population_spec *spec, int64_t *copies)
{
    for (int axis = spec->sampling.axis_count - 1;
         axis >= 0 && ++copies[axis] > spec->sampling.axes[axis].chromosomes; axis--) {
        copies[axis] = 0;
    }
}

const char *spectrum_deme_name(const population_spec *spec, int axis);
