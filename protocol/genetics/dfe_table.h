/* A distribution of fitness effects as bins, with s kept from -1 to MAX_SELECTION. */
#pragma once

#include "protocol/genetics/dfe.h"
#include "protocol/genetics/ramp.h"

typedef struct {
    dfe_bin *bins; /* the caller frees them */
    int count;
    double clipped; /* the share of draws that are kept at -1 */
} dfe_table;

/* More than this share raises the warning `clipped`. */
static const double DFE_MAX_QUIETLY_CLIPPED = 0.01;

/* Takes up to a millisecond. A mixture of no parts has no bins. */
dfe_table dfe_tabulate(const dfe_mixture *mixture);
