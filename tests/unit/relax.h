/* What the tests of `relax` share. */
#pragma once

#include "protocol/base/memory.h"
#include "protocol/formats/npy.h"
#include "tests/support/engine.h"

#include <math.h>

/* Fails for NaN too. */
#define assert_near(actual, expected, tolerance)                                                      \
    do {                                                                                              \
        const double actual_number = (actual);                                                        \
        cr_assert(fabs(actual_number - (expected)) <= (tolerance), "%s is %.17g, not %.17g", #actual, \
                  actual_number, (double)(expected));                                                 \
    } while (0)

#define COLD_WALLS "'boundary':{'all':{'dirichlet':0}}"

static inline json_t *solve(const char *members)
{
    return at(engine_run(text_of("{'kind':'relax',%s}", members), 0), "result");
}

/* Of the last job. */
static inline double *solution(void)
{
    const blob file = engine_file("solution.npy");
    const source_location location = {.text = file.bytes, .length = file.length};
    npy_reader reader;
    failure why;
    cr_assert(npy_open(&reader, &location, &why), "%s", why.detail);
    double *const values = kept(must_allocate((size_t)reader.count * sizeof *values));
    npy_read(&reader, values, (size_t)reader.count);
    cr_assert(npy_close(&reader, &why), "%s", why.detail);
    return values;
}
