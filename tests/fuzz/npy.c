/* A .npy file. It must give the same values whether they are read together or one by one. */
#include "protocol/formats/npy.h"
#include "protocol/base/memory.h"
#include "tests/fuzz/fuzz.h"

#include <math.h>
#include <stdlib.h>

static void check_shape(const npy_reader *array)
{
    REQUIRE(array->dimensions >= 0 && array->dimensions <= NPY_MAX_DIMENSIONS);
    int64_t count = 1;
    for (int i = 0; i < array->dimensions; i++) {
        REQUIRE(array->shape[i] >= 0 && !__builtin_mul_overflow(count, array->shape[i], &count));
    }
    REQUIRE(count == array->count);
}

static void check_one_by_one(const source_location *location, const double *values)
{
    npy_reader array;
    failure why = {0};
    double value = 0;
    REQUIRE(npy_open(&array, location, &why));
    for (int64_t i = 0; i < array.count; i++) {
        REQUIRE(npy_read(&array, &value, 1));
        REQUIRE(value == values[i] || (isnan(value) && isnan(values[i])));
        REQUIRE(array.is_real || value == floor(value));
    }
    REQUIRE(!npy_read(&array, &value, 1));
    REQUIRE(!npy_close(&array, &why));
}

void fuzz_npy(const char *bytes, size_t length)
{
    const source_location location = {.text = bytes, .length = length};
    npy_reader array;
    failure why = {0};
    if (!npy_open(&array, &location, &why)) {
        require_refusal(&why);
        return;
    }
    check_shape(&array);

    /* No file has as many values as bytes, so one that claims more must fail within this many. */
    const size_t count = (uint64_t)array.count < length ? (size_t)array.count : length;
    double *const values = must_allocate(count * sizeof *values);
    const bool read = npy_read(&array, values, count);
    REQUIRE(npy_close(&array, &why) == read);
    if (read) {
        check_one_by_one(&location, values);
    } else {
        require_refusal(&why);
    }
    free(values);
}
