#include "protocol/kinds/fit/bootstraps.h"

#include "protocol/base/memory.h"
#include "protocol/base/portable.h"
#include "protocol/formats/memo.h"
#include "protocol/formats/npy.h"

#include <inttypes.h>
#include <stdlib.h>

static const char KEY[] = "bootstraps";

enum {
    MIN_REPLICATES = 10,
    BLOCK_VALUES = 1024
};

static const double MAX_VALUES = 0x1p30;

static phrase phrase_of_shape(const int64_t *sides, int count)
{
    phrase shape = {""};
    for (int i = 0; i < count; i++) {
        const size_t used = strlen(shape.text);
        snprintf(shape.text + used, sizeof shape.text - used, "%s%" PRId64, i > 0 ? ", " : "", sides[i]);
    }
    return shape;
}

static bool check_shape(const npy_reader *array, const fs_header *data, failure *why)
{
    if (array->dimensions != data->axis_count + 1 ||
        memcmp(array->shape + 1, data->sides, (size_t)data->axis_count * sizeof *data->sides) != 0) {
        return fail(
            why, FAIL_INVALID, NULL,
            "the array's shape is (%s); it must be (replicates, %s), like the data before any projection",
            phrase_of_shape(array->shape, array->dimensions).text,
            phrase_of_shape(data->sides, data->axis_count).text);
    }
    if (array->shape[0] < MIN_REPLICATES) {
        return fail(why, FAIL_INVALID, NULL, "the array has %" PRId64 " replicates; it needs at least %d",
                    array->shape[0], MIN_REPLICATES);
    }
    return (double)array->count <= MAX_VALUES ||
           fail(why, FAIL_TOO_LARGE, NULL, "the array has more than 2^30 values; give fewer replicates");
}

bool bootstraps_resolve(fit_spec *spec, const job_inputs *inputs, failure *why)
{
    const source_location file = job_input(inputs, &spec->bootstraps);
    npy_reader array;
    if (!npy_open(&array, &file, why)) {
        return blame_within(why, KEY);
    }
    const bool fits =
        check_shape(&array, &spec->expectation.layout.header, why) && npy_check_length(&array, why);
    spec->replicates = array.shape[0];
    return (npy_close(&array, why) && fits) || blame_within(why, KEY);
}

/* The index in C order of the value that is at `place` in the file. */
static int64_t c_index(const npy_reader *array, int64_t place)
{
    if (!array->fortran_order) {
        return place;
    }
    int64_t index = 0;
    for (int axis = 0; axis < array->dimensions; axis++) {
        index = index * array->shape[axis] + place % array->shape[axis];
        place /= array->shape[axis];
    }
    return index;
}

static bool read_values(npy_reader *array, const fs_header *header, const double *data, double *spectra,
                        failure *why)
{
    double values[BLOCK_VALUES] = {0};
    for (int64_t place = 0; place < array->count; place++) {
        if (place % BLOCK_VALUES == 0 &&
            !npy_read(array, values, (size_t)lesser(BLOCK_VALUES, array->count - place))) {
            return false;
        }
        const double sites = values[place % BLOCK_VALUES];
        const int64_t index = c_index(array, place);
        const int64_t cell = index % header->cells;
        const bool is_count = sites >= 0 && sites <= FS_MAX_SITES;
        if (!is_count && !isnan(data[cell]) && !fs_is_folded_away(header, cell)) {
            return fail(why, FAIL_INVALID, NULL,
                        "cell %s of replicate %" PRId64 " is %g, and the data does not mask it",
                        fs_name_cell(header, cell).text, index / header->cells, sites);
        }
        if (spectra != NULL) {
            spectra[index] = is_count && !isnan(data[cell]) ? sites : 0;
        }
    }
    return true;
}

static bool read_array(const fit_spec *spec, const source_location *file, const fs_header *header,
                       const double *data, double *spectra, failure *why)
{
    npy_reader array;
    if (!npy_open(&array, file, why)) {
        return false;
    }
    const bool is_read = check_shape(&array, header, why) &&
                         (array.count == spec->replicates * spec->expectation.layout.header.cells ||
                          fail(why, FAIL_INVALID, NULL, "the file changed while it was being read")) &&
                         read_values(&array, header, data, spectra, why);
    return npy_close(&array, why) && is_read;
}

bool bootstraps_read(const fit_spec *spec, const job_inputs *inputs, double *spectra, failure *why)
{
    const source_location data_file = job_input(inputs, spec->expectation.layout.file);
    const source_location file = job_input(inputs, &spec->bootstraps);
    fs_header header;
    double *const data = data_read(&data_file, &header, why);
    if (data == NULL) {
        return false;
    }
    const bool is_read = read_array(spec, &file, &header, data, spectra, why);
    fs_free(&data_file, &header, data);
    return is_read || blame_within(why, KEY);
}

bool bootstraps_check(const fit_spec *spec, const job_inputs *inputs, failure *why)
{
    const source_location data = job_input(inputs, spec->expectation.layout.file);
    const source_location file = job_input(inputs, &spec->bootstraps);
    char *const query =
        must_format("valid bootstraps of %p|%s", (const void *)data.text, data.path != NULL ? data.path : "");
    bool is_valid = false;
    if (!memo_recall(&file, query, &is_valid, sizeof is_valid) && bootstraps_read(spec, inputs, NULL, why)) {
        is_valid = true;
        memo_keep(&file, query, &is_valid, sizeof is_valid);
    }
    free(query);
    return is_valid;
}
