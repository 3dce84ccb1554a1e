/*
 * One solve of the diffusion, extrapolated: a model's spectrum for one value of s, for mutations whose
 * frequencies sum to 1 a generation. A DFE's spectrum is a weighted sum of them.
 */
#pragma once

#include "gpu/runtime/simulation.h"
#include "protocol/genetics/diffusion/plan.h"

typedef struct {
    double selection; /* 0 without a DFE */
    int level;
    uint64_t last_batch; /* that needed it */

    bool is_solved;
    failure *why; /* or NULL; it cannot be planned */
    double *cells;
    double *errors; /* estimates, with their signs */

    /* Until it is solved. */
    const timeline *history;
    diffusion_program program;
} spectrum_component;

/* NULL if the job has failed. */
spectrum_component *component_create(job_run *run, int64_t cells, double selection, int level);
void component_destroy(job_run *run, spectrum_component *component);

static inline bool component_is_planned(const spectrum_component *component)
{
    return component->program.stages != NULL;
}

/* Sets the program, or `why`. */
void component_plan(spectrum_component *component, const diffusion_model *model);

/* From the program's spectra, the coarsest first. It frees the program. */
void component_extrapolate(spectrum_component *component, const double *spectra, int64_t cells);
