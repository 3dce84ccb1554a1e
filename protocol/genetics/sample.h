/* The chromosomes that are sampled from each deme, which are the axes of a site-frequency spectrum. */
#pragma once

#include "protocol/genetics/model.h"
#include "protocol/job/param.h"

/* What the key `sample` says of one deme. Has one of its forms. */
typedef struct {
    json_field given;
    choice_field all;
    integer_field chromosomes;
} sample_size;

extern const param SAMPLE_SIZE_FORMS[];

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

/* Fills a zeroed plan from a map of sample_size, for a model whose conditions are resolved. */
bool sample_resolve(const population_model *model, const map_field *sample, sample_plan *plan, failure *why);
