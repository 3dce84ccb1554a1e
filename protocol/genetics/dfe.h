/* Distributions of fitness effects, from their description in a spec to a table. */
#pragma once

#include "protocol/genetics/ramp.h"
#include "protocol/job/param.h"

typedef struct {
    json_field given;
    choice_field type;
    real_field mean;
    real_field shape;
    real_field sigma;
    real_field neutral;
    list_field values;  /* of real_field */
    list_field weights; /* of real_field */
} dfe_spec;

extern const param DFE_PARAMS[];

typedef struct {
    dfe_bin *bins; /* the caller frees them, after a failure too */
    int count;
} dfe_table;

/* Checks the keys against the type, and tabulates the distribution. */
bool dfe_tabulate(const dfe_spec *given, dfe_table *table, failure *why);
