/* Checks the keys of `population` against each other, and works out what a run needs from them. */
#include "protocol/kinds/population/resolve.h"

#include "protocol/base/memory.h"
#include "protocol/genetics/conditions.h"
#include "protocol/genetics/demography.h"
#include "protocol/genetics/history.h"
#include "protocol/kinds/population/sampling.h"
#include "protocol/kinds/population/start.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    MAX_ESTIMATE_POINTS = 32,
    ESTIMATE_CHARACTERS = 4 * MAX_FORMULA_CHARACTERS /* evaluated at all points together */
};

static bool require_without_model(origin given, const char *key, failure *why)
{
    return given != ABSENT || fail(why, FAIL_INVALID, key, "population needs %s, or a model in demes", key);
}

static bool read_model(population_spec *spec, const job_spec *job, const job_inputs *inputs, failure *why)
{
    population_model *const model = &spec->model;
    model->is_from_demes = spec->demes.origin != ABSENT;
    return demography_read(job, &spec->demes, inputs, &model->demography, why) &&
           demography_at(&model->demography, NULL, &model->graph, why) &&
           (model->is_from_demes || (require_without_model(spec->curves[CURVE_SIZE].origin, "size", why) &&
                                     require_without_model(spec->generations.origin, "generations", why)));
}

static bool read_dfe(population_spec *spec, formula_scope scope, failure *why)
{
    if (spec->dfe.origin == ABSENT) {
        return true;
    }
    dfe_mixture mixture = {0};
    const bool is_valid =
        param_drop(&spec->curves[CURVE_SELECTION].origin, "selection", "beside a dfe", why) &&
        dfe_parse(&spec->dfe, scope, why) && dfe_at(&spec->dfe, NULL, &mixture, why);
    if (is_valid) {
        spec->effects = dfe_tabulate(&mixture);
    }
    dfe_free(&mixture);
    return is_valid;
}

static bool read_history(population_spec *spec, failure *why)
{
    const int64_t *const wanted = spec->generations.origin != ABSENT ? &spec->generations.value : NULL;
    if (!history_resolve(&spec->model, wanted, why)) {
        return false;
    }
    param_default(&spec->generations, spec->model.generations);
    return true;
}

static bool read_records(population_spec *spec, failure *why)
{
    if (spec->record.origin == ABSENT) {
        return true;
    }
    const integer_field *const generations = spec->record.items;
    spec->record_count = spec->record.count;
    spec->records = must_allocate(spec->record_count * sizeof *spec->records);
    for (size_t i = 0; i < spec->record_count; i++) {
        spec->records[i] = generations[i].value;
        if (spec->records[i] > spec->generations.value) {
            return fail(why, FAIL_INVALID, "record",
                        "record[%zu] must be a generation from 0 to %" PRId64 ", not %" PRId64, i,
                        spec->generations.value, spec->records[i]);
        }
    }
    return true;
}

static double latest_end(const demes_model *graph)
{
    double time = INFINITY;
    for (int deme = 0; deme < graph->deme_count; deme++) {
        time = fmin(time, graph->demes[deme].end_time);
    }
    return time;
}

/*
 * A neutral mutation outlives n generations with a chance of about 2 / n, and none lasts much over 2M.
 * A run that needs more memory than this suggests takes it.
 */
static double estimate_newcomers(const population_spec *spec)
{
    const int64_t generations = spec->generations.value;
    const int64_t affordable = ESTIMATE_CHARACTERS / greater(spec->model.formula_characters, 1);
    const int64_t points = lesser(lesser(MAX_ESTIMATE_POINTS, affordable), generations);
    const int64_t last_alive = generations - (int64_t)latest_end(&spec->model.graph);
    double newcomers = 0;
    for (int64_t point = 1; point <= points; point++) {
        const int64_t generation = last_alive * point / points;
        const living_demes living = history_living(&spec->model, generation);
        double sum = 0;
        for (int slot = 0; slot < living.count; slot++) {
            deme_conditions deme;
            failure later;
            if (conditions_at(&spec->model, living.demes[slot], generation, &deme, &later)) {
                sum += 2 * population_births(spec, &deme) *
                       (1 + log(fmin((double)generations, 2 * deme.chromosomes)));
            }
        }
        newcomers = fmax(newcomers, sum);
    }
    return newcomers;
}

bool population_resolve(job_spec *job, const job_inputs *inputs, failure *why)
{
    population_spec *const spec = job->own;
    const formula_scope scope = demography_scope(job);
    double sample_times[MAX_LIVING] = {0};
    if (!read_model(spec, job, inputs, why) || !sampling_read(spec, scope, sample_times, why) ||
        !read_history(spec, why) || !read_dfe(spec, scope, why) ||
        !conditions_resolve(&spec->model, spec->curves, why) ||
        (spec->effects.count > 0 &&
         !curve_check_dominance_in_s(&spec->curves[CURVE_DOMINANCE], VARIABLE_S, why)) ||
        !dominance_tabulate(&spec->dominance, &spec->model, &spec->effects, why) ||
        !sampling_resolve(spec, sample_times, why) || !read_records(spec, why) ||
        !start_resolve(spec, inputs, why)) {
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
    conditions_free(&spec->model);
    history_free(&spec->model);
    dominance_table_free(&spec->dominance);
    demes_free(&spec->model.graph);
    demes_template_free(&spec->model.demography);
    free(spec->effects.bins);
    free(spec->records);
}
