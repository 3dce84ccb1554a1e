/* A population's demography, with the mutation and selection in each deme. */
#pragma once

#include "protocol/genetics/bounds.h"
#include "protocol/genetics/curve.h"

/* The demes alive at one time, by their indices in the model, in its order. An index into this list is a
 * slot. */
typedef struct {
    int count;
    int demes[MAX_LIVING];
} living_demes;

typedef struct {
    demes_template demography;
    demes_model graph;  /* with its times in whole generations; see history_resolve */
    bool is_from_demes; /* else the graph is one deme, whose size is a curve */
    int64_t generations;
    int max_living;
    double *event_times; /* of every start, end and pulse, ascending */
    int event_count;
    curve curves[CURVES];
    int64_t formula_characters; /* of all curves; one in t counts once for each deme using it at a time */
} population_model;
