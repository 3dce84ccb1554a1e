/* The chromosomes that are sampled from each deme, which are the axes of a site-frequency spectrum. */
#pragma once

#include "protocol/genetics/model.h"

typedef struct {
    int slot;
    int64_t chromosomes;
    bool takes_all;
} sample_axis;

typedef struct {
    sample_axis axes[MAX_LIVING];
    int axis_count;
    int64_t cells; /* of the spectrum */
} sample_plan;

/* Reads the key `sample` into a zeroed plan, for a model whose conditions are resolved. */
bool sample_read(const population_model *model, json_t *sample, sample_plan *plan, failure *why);
