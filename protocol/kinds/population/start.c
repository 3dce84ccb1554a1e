#include "protocol/kinds/population/start.h"

#include "protocol/formats/memo.h"
#include "protocol/formats/npy.h"
#include "protocol/genetics/history.h"
#include "protocol/kinds/population/burn_in.h"
#include "protocol/kinds/population/equilibrium.h"

#include <inttypes.h>

enum {
    BLOCK_VALUES = 4096
};

typedef struct {
    int count;
    deme_conditions demes[MAX_LIVING];
} roots;

static bool find_roots(const population_spec *spec, roots *found, failure *why)
{
    const living_demes living = history_living(&spec->model, 0);
    found->count = living.count;
    for (int slot = 0; slot < living.count; slot++) {
        if (!conditions_at(&spec->model, living.demes[slot], 0, &found->demes[slot], why)) {
            return false;
        }
    }
    return true;
}

static bool check_shape(const npy_reader *array, const roots *demes, failure *why)
{
    const int64_t columns = array->dimensions == 1 ? 1 : array->shape[1];
    if (array->dimensions < 1 || array->dimensions > 2 || columns != demes->count) {
        return fail(why, FAIL_INVALID, NULL,
                    "the array must have a row for each mutation and %d column%s, one for each root deme",
                    demes->count, demes->count > 1 ? "s" : "");
    }
    return array->shape[0] <= MAX_MUTATIONS ||
           fail(why, FAIL_TOO_LARGE, NULL, "there may be at most %g mutations", (double)MAX_MUTATIONS);
}

typedef struct {
    int32_t *copies; /* may be NULL */
    int64_t rows;
    uint64_t digest; /* of the values, whatever their order and type in the file */
    double max_copies[MAX_LIVING];
} counts;

static uint64_t scramble(uint64_t word)
{
    word *= UINT64_C(0x9E3779B97F4A7C15);
    return (word ^ word >> 32) * UINT64_C(0xBF58476D1CE4E5B9);
}

static bool read_values(npy_reader *array, const roots *demes, counts *found, failure *why)
{
    const int64_t rows = array->shape[0];
    double values[BLOCK_VALUES] = {0};
    for (int64_t place = 0; place < array->count; place++) {
        if (place % BLOCK_VALUES == 0 &&
            !npy_read(array, values, (size_t)lesser(BLOCK_VALUES, array->count - place))) {
            return false;
        }
        const double value = values[place % BLOCK_VALUES];
        const int64_t row = array->fortran_order ? place % rows : place / demes->count;
        const int64_t column = array->fortran_order ? place / rows : place % demes->count;
        const double chromosomes = demes->demes[column].chromosomes;
        if (!(value >= 0 && value <= chromosomes && value == floor(value))) {
            return fail(why, FAIL_INVALID, NULL,
                        "[%" PRId64 ", %" PRId64 "] is %g; copies are whole numbers from 0 to %.0f there",
                        row, column, value, chromosomes);
        }
        found->max_copies[column] = fmax(found->max_copies[column], value);
        found->digest += scramble(scramble((uint64_t)(column * rows + row)) + (uint64_t)value);
        if (found->copies != NULL) {
            found->copies[column * rows + row] = (int32_t)value;
        }
    }
    return true;
}

static bool read_counts(const population_spec *spec, const job_inputs *inputs, counts *found, failure *why)
{
    const source_location location = job_input(inputs, &spec->start.counts);
    roots demes = {0};
    npy_reader array;
    if (!find_roots(spec, &demes, why) || !npy_open(&array, &location, why)) {
        return false;
    }
    const bool read = check_shape(&array, &demes, why) && read_values(&array, &demes, found, why);
    found->rows = array.shape[0];
    return npy_close(&array, why) && read;
}

bool start_read_counts(const population_spec *spec, const job_inputs *inputs, int32_t *copies, failure *why)
{
    counts found = {0};
    found.copies = copies;
    return read_counts(spec, inputs, &found, why);
}

/* A file whose memoised copies exceed these demes' sizes is read again, to name the value at fault. */
static bool scan_counts(const population_spec *spec, const job_inputs *inputs, const roots *demes,
                        counts *found, failure *why)
{
    const source_location location = job_input(inputs, &spec->start.counts);
    char query[32];
    snprintf(query, sizeof query, "counts of %d demes", demes->count);
    bool fits = memo_recall(&location, query, found, sizeof *found);
    for (int slot = 0; fits && slot < demes->count; slot++) {
        fits = found->max_copies[slot] <= demes->demes[slot].chromosomes;
    }
    if (fits) {
        return true;
    }
    *found = (counts){0};
    if (!read_counts(spec, inputs, found, why)) {
        return false;
    }
    memo_keep(&location, query, found, sizeof *found);
    return true;
}

static bool resolve_equilibrium(population_spec *spec, const roots *demes, failure *why)
{
    const double limit = 0.9 * MAX_MUTATIONS;
    for (int slot = 0; slot < demes->count && spec->start_mutations <= limit; slot++) {
        spec->start_mutations += equilibrium_estimate(spec, &demes->demes[slot]);
    }
    if (spec->start_mutations <= limit && !burn_in_resolve(spec, why)) {
        return false;
    }
    return spec->start_mutations <= limit || fail(why, FAIL_TOO_LARGE, NULL,
                                                  "the equilibrium has over %.2g mutations; take fewer sites "
                                                  "or, under balancing selection, \"empty\"",
                                                  limit);
}

static bool resolve_alike(population_spec *spec, const roots *demes, failure *why)
{
    const double chromosomes = demes->demes[0].chromosomes;
    spec->start_mutations = (double)spec->start.alike.mutations.value;
    spec->start_copies = spec->start.alike.copies.value;
    return (double)spec->start_copies <= chromosomes ||
           fail(why, FAIL_INVALID, NULL,
                "copies must be from 1 to %.0f, the deme's chromosomes, not %" PRId64, chromosomes,
                spec->start_copies);
}

static bool resolve_type(population_spec *spec, const job_inputs *inputs, const roots *demes, failure *why)
{
    if (spec->start.word.origin != ABSENT) {
        spec->start_type = (start_type)spec->start.word.value;
        return spec->start_type == START_EMPTY || resolve_equilibrium(spec, demes, why);
    }
    if (spec->start.alike.given.origin != ABSENT) {
        spec->start_type = START_ALIKE;
        return resolve_alike(spec, demes, why);
    }
    spec->start_type = START_COUNTS;
    if (spec->effects.count > 0) {
        return fail(why, FAIL_UNSUPPORTED, NULL,
                    "a file of counts has no coefficients, so it cannot go with a dfe");
    }
    counts found = {0};
    const bool read = scan_counts(spec, inputs, demes, &found, why);
    spec->start_mutations = (double)found.rows;
    spec->start_digest = found.digest;
    return read;
}

bool start_resolve(population_spec *spec, const job_inputs *inputs, failure *why)
{
    roots demes = {0};
    return find_roots(spec, &demes, why) &&
           (resolve_type(spec, inputs, &demes, why) || blame_within(why, "start"));
}
