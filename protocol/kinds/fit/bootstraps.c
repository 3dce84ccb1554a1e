#include "protocol/kinds/fit/bootstraps.h"

#include "protocol/base/memory.h"
#include "protocol/base/portable.h"
#include "protocol/formats/memo.h"
#include "protocol/formats/npy.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

static const char KEY[] = "bootstraps";

enum {
    MIN_REPLICATES = 10,
    BLOCK_VALUES = 1024
};

static const double MAX_VALUES = 0x1p30;

/* How far the replicates' mean may be from the data: in all, and in the share of sites that noise cannot
 * explain. */
static const double MAX_RATIO_OF_TOTALS = 3;
static const double MAX_MISPLACED_SHARE = 0.05;

/* Of the replicates, by cell. */
typedef struct {
    double *means;
    double *mean_squares;
    int64_t count;
} replicate_moments;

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
                        replicate_moments moments, failure *why)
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
        const double counted = is_count && !isnan(data[cell]) ? sites : 0;
        moments.means[cell] += counted / (double)moments.count;
        moments.mean_squares[cell] += counted * counted / (double)moments.count;
        if (spectra != NULL) {
            spectra[index] = counted;
        }
    }
    return true;
}

/* The cell that folding adds to this one; itself, if the data is not folded. */
static int64_t mirror_of(const fs_header *header, int64_t cell)
{
    return header->is_folded ? header->cells - 1 - cell : cell;
}

/* Averaged with its mirror's. NaN where either is masked. */
static double sites_at(const fs_header *header, const double *data, const double *spectrum, int64_t cell)
{
    const int64_t mirror = mirror_of(header, cell);
    return isnan(data[cell] + data[mirror]) ? NAN : (spectrum[cell] + spectrum[mirror]) / 2;
}

/* At least the standard error of what sites_at gives for the means. */
static double error_of_mean(const fs_header *header, replicate_moments moments, int64_t cell)
{
    const int64_t cells[] = {cell, mirror_of(header, cell)};
    double deviations = 0;
    for (size_t i = 0; i < COUNT_OF(cells); i++) {
        const double mean = moments.means[cells[i]];
        deviations += sqrt(fmax(moments.mean_squares[cells[i]] - mean * mean, 0));
    }
    return deviations / 2 / sqrt((double)moments.count);
}

/* Replicates of something else would give standard errors that are wrong, and yet look likely. */
static bool check_means(const fs_header *header, const double *data, replicate_moments moments, failure *why)
{
    double observed_total = 0;
    double mean_total = 0;
    for (int64_t cell = 0; cell < header->cells; cell++) {
        observed_total += fmax(sites_at(header, data, data, cell), 0);
        mean_total += fmax(sites_at(header, data, moments.means, cell), 0);
    }
    if (fmax(observed_total, mean_total) > MAX_RATIO_OF_TOTALS * fmin(observed_total, mean_total)) {
        return fail(why, FAIL_INVALID, NULL,
                    "a replicate has %.3g sites on average, and the data %.3g; each must add up as many "
                    "blocks as the data has",
                    mean_total, observed_total);
    }
    double misplaced = 0;
    for (int64_t cell = 0; cell < header->cells; cell++) {
        const double observed = sites_at(header, data, data, cell);
        const double mean = sites_at(header, data, moments.means, cell) * observed_total / mean_total;
        const double noise = 2 * sqrt(fmax(observed, mean)) + 4 * error_of_mean(header, moments, cell);
        misplaced += fmax(fabs(mean - observed) - noise, 0);
    }
    return misplaced <= MAX_MISPLACED_SHARE * observed_total ||
           fail(why, FAIL_INVALID, NULL,
                "the replicates' mean differs from the data by %.0f%% of its sites; they must be resampled "
                "from it, with its order of demes and its folding",
                100 * misplaced / observed_total);
}

static bool read_array(const fit_spec *spec, const source_location *file, const fs_header *header,
                       const double *data, double *spectra, failure *why)
{
    npy_reader array;
    if (!npy_open(&array, file, why)) {
        return false;
    }
    double *const sums = must_allocate(2 * (size_t)header->cells * sizeof *sums);
    const replicate_moments moments = {sums, sums + header->cells, spec->replicates};
    const bool is_read = check_shape(&array, header, why) &&
                         (array.count == spec->replicates * spec->expectation.layout.header.cells ||
                          fail(why, FAIL_INVALID, NULL, "the file changed while it was being read")) &&
                         read_values(&array, header, data, spectra, moments, why) &&
                         check_means(header, data, moments, why);
    free(sums);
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
