/* The joint site-frequency spectrum of a sample. */
#pragma once

#include "protocol/genetics/sample.h"

typedef struct {
    const sample_plan *sample;
    double *sites; /* one for each cell, with the last sampled deme varying fastest; the caller owns them */
    bool is_folded;
} frequency_spectrum;

const char *spectrum_deme_name(const frequency_spectrum *spectrum, int axis);

/* Of the host's `threads`, for work on every cell. A small spectrum takes less time than waking them. */
static inline int spectrum_threads(const sample_plan *sample, int threads)
{
    return sample->cells > 1 << 14 ? threads : 1;
}

/* Whether a cell is written as an integer. */
static inline bool spectrum_is_count(double sites)
{
    return sites < 0x1p53 && sites == (double)(int64_t)sites;
}

/* Steps `copies`, one for each axis and all 0 at first, on to the next cell. */
static inline void spectrum_next_cell(const sample_plan *sample, int64_t *copies)
{
    for (int axis = sample->axis_count - 1; axis >= 0 && ++copies[axis] > sample->axes[axis].chromosomes;
         axis--) {
        copies[axis] = 0;
    }
}

/* Sets `copies` to those of any cell. */
void spectrum_locate_cell(const sample_plan *sample, int64_t cell, int64_t *copies);

/* A cell's derived copies less its ancestral ones. Folding empties the cells where this is positive. */
static inline int64_t spectrum_derived_excess(const sample_plan *sample, const int64_t *copies)
{
    int64_t excess = 0;
    for (int axis = 0; axis < sample->axis_count; axis++) {
        excess += 2 * copies[axis] - sample->axes[axis].chromosomes;
    }
    return excess;
}

/* Counts each site by its minor allele, as dadi does. */
void spectrum_fold(frequency_spectrum *spectrum);
