/* The typed spec of `fit`. docs/fit.md says what it does. */
#pragma once

#include "protocol/genetics/expectation.h"
#include "protocol/kinds/fit/range.h"

enum {
    FIT_MODEL_YAML,
    FIT_SPECTRUM_FS,
    FIT_STARTS_CSV,
    FIT_PNG
};

enum {
    MAX_PARAMETERS = FORMULA_MAX_PARAMETERS,
    MAX_STARTS = 4096,
    TRIALS_PER_SEARCH = 2 /* the steps that it tries at once */
};

typedef struct {
    json_field given;
    real_field min;
    real_field max;
    real_field start;
} range_object;

/* Has one of its forms. */
typedef struct {
    json_field given;
    list_field pair; /* of real_field */
    range_object object;
} range_spec;

typedef struct {
    expectation_spec expectation;
    map_field parameters; /* of range_spec */
    integer_field starts;
    file_field bootstraps;
    seed_field seed;

    /* Set by check. */
    int parameter_count;
    parameter_range ranges[MAX_PARAMETERS];

    /* Set by resolve. */
    int64_t replicates;    /* 0 without bootstraps */
    expectation_size size; /* of the work for a spectrum at the first start */
    int searches_at_once;  /* that there is memory for */
    int spectra_at_once;
} fit_spec;

/* Those that one search holds during an iteration: at its point, beside it on each axis, and at its trials.
 */
static inline int fit_spectra_per_search(const fit_spec *spec)
{
    return 1 + spec->parameter_count + TRIALS_PER_SEARCH;
}

extern const job_kind FIT_KIND;
