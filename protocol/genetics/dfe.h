/* Distributions of fitness effects, from their description in a spec to a table. */
#pragma once

#include "protocol/base/failure.h"
#include "protocol/genetics/ramp.h"

typedef struct {
    dfe_bin *bins; /* the caller frees them, after a failure too */
    int count;
} dfe_table;

bool dfe_read(json_t *description, dfe_table *table, failure *why);
