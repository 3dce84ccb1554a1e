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

#define IMAGE "'image':{'upload':1}"

/* Makes IMAGE an array of these values, in which x runs fastest. */
static inline void give_image(int dimensions, const int cells[3], const double *values)
{
    const char *const path = scratch_path("image.npy");
    FILE *const file = fopen(path, "wb");
    const int64_t sides[] = {cells[2], cells[1], cells[0]};
    npy_write_header(file, "<f8", sides + 3 - dimensions, dimensions);
    fwrite(values, sizeof *values, (size_t)(sides[0] * sides[1] * sides[2]), file);
    cr_assert(fclose(file) == 0);
    engine_give_file("image", path);
}

/* An output of the last job. */
static inline double *array_in(const char *name)
{
    const blob file = engine_file(name);
    const source_location location = {.text = file.bytes, .length = file.length};
    npy_reader reader;
    failure why;
    cr_assert(npy_open(&reader, &location, &why), "%s", why.detail);
    double *const values = kept(must_allocate((size_t)reader.count * sizeof *values));
    npy_read(&reader, values, (size_t)reader.count);
    cr_assert(npy_close(&reader, &why), "%s", why.detail);
    return values;
}

static inline double *solution(void)
{
    return array_in("solution.npy");
}
