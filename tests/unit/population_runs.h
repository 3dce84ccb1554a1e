/* Runs `population`, and reads what it wrote. */
#pragma once

#include "protocol/formats/npy.h"
#include "tests/support/engine.h"

#include <math.h>

#define assert_poisson(actual, mean, slack)                                                           \
    do {                                                                                              \
        const double seen = (actual);                                                                 \
        const double wanted = (mean);                                                                 \
        cr_assert(fabs(seen - wanted) <= 4.5 * sqrt(wanted) + 1 + (slack)*wanted, "%s is %g, not %g", \
                  #actual, seen, wanted);                                                             \
    } while (0)

json_t *population_result(const char *members, int64_t max_steps);

double spectrum_cell(const json_t *result, int index);

typedef struct {
    npy_reader array;
    double *values;
} npy_table;

/* An output of the last job. */
npy_table npy_table_of(const char *name);

double binomial_chance(int trials, int count, double p);
