/*
 * Components by what they depend on. Points that differ only in their DFE, mutation rate or
 * misidentification share theirs.
 */
#pragma once

#include "gpu/genetics/diffusion/component.h"

/* Those of one demography and level, in the order of s. */
typedef struct {
    int level;
    spectrum_component **components;
    size_t count;
} component_family;

/* Start with zeros. */
typedef struct {
    json_t *indexes; /* of the families, by level and values */
    component_family *families;
    size_t family_count;
    size_t component_count;
} component_cache;

/* The pointer lasts until the next call. */
component_family *cache_family(component_cache *cache, const diffusion_model *model, const double *values,
                               int level);

/* Adds it, unsolved, if it is not there. NULL if the job has failed. */
spectrum_component *cache_component(component_cache *cache, job_run *run, component_family *family,
                                    double selection, int64_t cells);

void cache_clear(component_cache *cache, job_run *run);
