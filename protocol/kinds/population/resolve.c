/* Checks the keys of `population` against each other, and works out what a run needs from them. */
#include "protocol/kinds/population/resolve.h"

#include "protocol/base/memory.h"
#include "protocol/kinds/population/conditions.h"
#include "protocol/kinds/population/history.h"
#include "protocol/kinds/population/start.h"

#include <stdlib.h>
#include <strings.h>

enum {
    MAX_RECORDS = 100000,
    MAX_ESTIMATE_POINTS = 32,
    ESTIMATE_CHARACTERS = 4 * MAX_FORMULA_CHARACTERS /* evaluated at all points together */
};

static bool require(origin given, const char *key, const char *unless, failure *why)
{
    return given != ABSENT || fail(why, FAIL_INVALID, key, "population needs %s%s", key, unless);
}

static bool read_model(population_spec *spec, const job_inputs *inputs, failure *why)
{
    if (spec->demes.inline_object != NULL) {
        return demes_resolve(spec->demes.inline_object, &spec->model, why) || blame_within(why, "demes");
    }
    if (spec->demes.origin != ABSENT) {
        const source_location location = job_input(inputs, "demes", &spec->demes);
        return demes_read(&location, &spec->model, why) || blame_within(why, "demes");
    }
    json_t *const one_deme = json_pack("{s:s, s:[{s:s, s:[{s:i}]}]}", "time_units", "generations", "demes",
                                       "name", "pop0", "epochs", "start_size", 1);
    const bool resolved = demes_resolve(one_deme, &spec->model, why);
    json_decref(one_deme);
    return resolved && require(spec->size.origin, "size", ", or a model in demes", why) &&
           require(spec->generations.origin, "generations", ", or a model in demes", why);
}

static bool read_dfe(population_spec *spec, failure *why)
{
    if (spec->dfe.origin == ABSENT) {
        return true;
    }
    return param_drop(&spec->selection.origin, "selection", "beside a dfe", why) &&
           (dfe_read(spec->dfe.value, &spec->effects, why) || blame_within(why, "dfe"));
}

static bool read_axis(population_spec *spec, int slot, int deme, const json_t *given, failure *why)
{
    static const param COUNT = {"sample", .least = 1, .most = MAX_CELLS - 1, .most_is_capacity = true};
    sample_axis *const axis = &spec->axes[spec->axis_count++];
    *axis = (sample_axis){slot, 1, json_is_string(given) && strcasecmp(json_string_value(given), "all") == 0};
    deme_conditions last;
    failure later; /* a formula's value there is for the run to refuse */
    if (!axis->takes_all) {
        if (!param_read_integer(&COUNT, given, &axis->chromosomes, why)) {
            return fail(why, why->code, "sample", "%s; or \"all\", or an object of those by deme",
                        why->detail);
        }
    } else if (conditions_at(spec, deme, spec->generations.value, &last, &later)) {
        axis->chromosomes = (int64_t)last.chromosomes;
    }
    spec->cells *= axis->chromosomes + 1;
    return spec->cells <= MAX_CELLS ||
           fail(why, FAIL_TOO_LARGE, "sample",
                "the spectrum would have more than 2^24 cells; sample fewer chromosomes or demes");
}

static bool read_sample(population_spec *spec, failure *why)
{
    if (spec->sample.origin == ABSENT) {
        return param_drop(&spec->expected.origin, "expected", "without a sample", why) &&
               param_drop(&spec->folded.origin, "folded", "without a sample", why);
    }
    const living_demes living = history_living(spec, spec->generations.value);
    json_t *const sample = spec->sample.value;
    for (void *entry = json_object_iter(sample); entry != NULL;
         entry = json_object_iter_next(sample, entry)) {
        const int deme = history_deme_named(spec, json_object_iter_key(entry), "sample", why);
        if (deme < 0) {
            return false;
        }
        if (history_slot(&living, deme) < 0) {
            return fail(why, FAIL_INVALID, "sample",
                        "deme %.60s is not alive at the end, so it cannot be sampled",
                        spec->model.demes[deme].name);
        }
    }
    spec->cells = 1;
    for (int slot = 0; slot < living.count; slot++) {
        const int deme = living.demes[slot];
        const json_t *const given =
            json_is_object(sample) ? json_object_get(sample, spec->model.demes[deme].name) : sample;
        if (given != NULL && !json_is_null(given) && !read_axis(spec, slot, deme, given, why)) {
            return false;
        }
    }
    return spec->axis_count > 0 || fail(why, FAIL_INVALID, "sample", "sample names no deme");
}

static bool read_records(population_spec *spec, failure *why)
{
    const size_t count = json_array_size(spec->record.value);
    if (spec->record.origin == ABSENT) {
        return true;
    }
    if (count == 0 || count > MAX_RECORDS) {
        return fail(why, count == 0 ? FAIL_INVALID : FAIL_TOO_LARGE, "record",
                    "record must be a list of 1 to %d generations", MAX_RECORDS);
    }
    const param generation = {"record", .most = spec->generations.value};
    spec->records = must_allocate(count * sizeof *spec->records);
    spec->record_count = count;
    for (size_t i = 0; i < count; i++) {
        if (!param_read_integer(&generation, json_array_get(spec->record.value, i), &spec->records[i], why)) {
            return false;
        }
    }
    return true;
}

/*
 * A neutral mutation outlives n generations with a chance of about 2 / n, and none lasts much over 2M.
 * A run that needs more memory than this suggests takes it.
 */
static double estimate_newcomers(const population_spec *spec)
{
    const int64_t generations = spec->generations.value;
    const int64_t affordable = ESTIMATE_CHARACTERS / greater(spec->formula_characters, 1);
    const int64_t points = lesser(lesser(MAX_ESTIMATE_POINTS, affordable), generations);
    double newcomers = 0;
    for (int64_t point = 1; point <= points; point++) {
        const int64_t generation = generations * point / points;
        const living_demes living = history_living(spec, generation);
        double sum = 0;
        for (int slot = 0; slot < living.count; slot++) {
            deme_conditions deme;
            failure later;
            if (conditions_at(spec, living.demes[slot], generation, &deme, &later)) {
                sum += 2 * conditions_births(spec, &deme) *
                       (1 + log(fmin((double)generations, 2 * deme.chromosomes)));
            }
        }
        newcomers = fmax(newcomers, sum);
    }
    return newcomers;
}

bool population_resolve(void *typed, const job_inputs *inputs, failure *why)
{
    population_spec *const spec = typed;
    if (!require(spec->sites.origin, "sites", "", why) ||
        !require(spec->mutation_rate.origin, "mutation_rate", "", why) || !read_model(spec, inputs, why) ||
        !history_resolve(spec, why) || !read_dfe(spec, why) || !conditions_resolve(spec, why) ||
        !read_sample(spec, why) || !read_records(spec, why) || !start_resolve(spec, inputs, why)) {
        return false;
    }
    param_draw_seed(&spec->seed);
    spec->peak_newcomers = estimate_newcomers(spec);
    spec->peak_mutations = fmax(spec->start_mutations, spec->peak_newcomers + spec->start_mutations / 2);
    spec->peak_mutations = fmax(spec->peak_mutations, spec->burn_in.trial_mutations);
    return true;
}

void population_release(void *typed)
{
    population_spec *const spec = typed;
    conditions_free(spec);
    demes_free(&spec->model);
    free(spec->effects.bins);
    free(spec->records);
}
