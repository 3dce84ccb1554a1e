#include "protocol/genetics/conditions.h"

#include "protocol/genetics/demography.h"
#include "protocol/genetics/history.h"

#include <inttypes.h>
#include <math.h>

/* NULL where the default holds. */
static const formula *formula_for(const population_model *model, curve_id id, int deme)
{
    return curve_formula(&model->curves[id], deme);
}

static bool add_deme_and_generation(const population_model *model, int deme, int64_t generation, failure *why)
{
    const failure cause = *why;
    if (!model->is_from_demes) {
        return fail(why, cause.code, cause.field, "in generation %" PRId64 ", %s", generation, cause.detail);
    }
    return fail(why, cause.code, cause.field, "in deme %.60s in generation %" PRId64 ", %s",
                model->graph.demes[deme].name, generation, cause.detail);
}

/* Leaves `value` alone where the default holds. */
static bool evaluate(const population_model *model, curve_id id, int deme, int64_t generation, double *value,
                     failure *why)
{
    return curve_evaluate(&model->curves[id], id, deme, &(double){(double)generation}, value, why) ||
           add_deme_and_generation(model, deme, generation, why);
}

/* Sets `chromosomes` and `inbreeding`. */
static bool find_size(const population_model *model, int deme, int64_t generation, deme_conditions *found,
                      failure *why)
{
    const demes_epoch *const epoch = history_epoch(model, deme, generation);
    double size = demography_size(epoch, (double)(model->generations - generation));
    found->inbreeding = inbreeding_by_selfing(epoch);
    if (!evaluate(model, CURVE_SIZE, deme, generation, &size, why) ||
        !evaluate(model, CURVE_INBREEDING, deme, generation, &found->inbreeding, why)) {
        return false;
    }
    found->chromosomes = round(2 * size / (1 + found->inbreeding));
    if (found->chromosomes >= 2 && found->chromosomes <= MAX_CHROMOSOMES) {
        return true;
    }
    fail(why, found->chromosomes < 2 ? FAIL_INVALID : FAIL_TOO_LARGE,
         formula_for(model, CURVE_SIZE, deme) != NULL ? "size" : "demes",
         "a size of %g makes %.0f chromosomes; a deme must have from 2 to 2^31-1", size, found->chromosomes);
    return add_deme_and_generation(model, deme, generation, why);
}

const formula *conditions_dominance_in_s(const population_model *model, int deme)
{
    const formula *const given = formula_for(model, CURVE_DOMINANCE, deme);
    return given != NULL && formula_uses(given, VARIABLE_S) ? given : NULL;
}

deme_conditions conditions_with_effect(deme_conditions deme, double selection)
{
    deme.selection = selection;
    if (deme.dominance_in_s != NULL) {
        /* The formula is checked only within the DFE's range, and a mean of s may fall in a gap. */
        const double given =
            formula_evaluate(deme.dominance_in_s, (const double[]){[VARIABLE_S] = selection});
        deme.dominance = fmin(fmax(given, -MAX_DOMINANCE), MAX_DOMINANCE);
    }
    return deme;
}

bool conditions_at(const population_model *model, int deme, int64_t generation, deme_conditions *found,
                   failure *why)
{
    *found = (deme_conditions){.dominance = 0.5, .dominance_in_s = conditions_dominance_in_s(model, deme)};
    return find_size(model, deme, generation, found, why) &&
           evaluate(model, CURVE_MUTATION_RATE, deme, generation, &found->mutation_rate, why) &&
           evaluate(model, CURVE_SELECTION, deme, generation, &found->selection, why) &&
           evaluate(model, CURVE_SELECTION_SLOPE, deme, generation, &found->selection_slope, why) &&
           (found->dominance_in_s != NULL ||
            evaluate(model, CURVE_DOMINANCE, deme, generation, &found->dominance, why));
}

static bool count_characters(population_model *model, curve_id id, const map_field *given, failure *why)
{
    const formula_field *const formulas = given->items;
    for (size_t i = 0; i < given->count; i++) {
        const int users = given->is_single && !formulas[i].program.is_constant ? model->max_living : 1;
        model->formula_characters += (int64_t)json_string_length(formulas[i].json) * users;
    }
    return model->formula_characters <= MAX_FORMULA_CHARACTERS ||
           fail(why, FAIL_TOO_LARGE, curve_key(id),
                "a job's formulas may have at most %d characters together, counting one in t that demes "
                "share once for each that is alive at a time",
                MAX_FORMULA_CHARACTERS);
}

static bool varies(const population_model *model, curve_id id, int deme)
{
    const formula *const given = formula_for(model, id, deme);
    return given != NULL && !given->is_constant;
}

/*
 * An epoch's size is monotonic, so only its ends are checked. What formulas in t give is checked with
 * the start, and later by the run.
 */
static bool check_deme(const population_model *model, int deme, failure *why)
{
    const demes_deme *const described = &model->graph.demes[deme];
    const bool needs_size = !model->is_from_demes && formula_for(model, CURVE_SIZE, deme) == NULL;
    if (needs_size || formula_for(model, CURVE_MUTATION_RATE, deme) == NULL) {
        const char *const key = needs_size ? "size" : "mutation_rate";
        return fail(why, FAIL_INVALID, key, "%s must be given for every deme, and %.60s has none", key,
                    described->name);
    }
    if (varies(model, CURVE_SIZE, deme) || varies(model, CURVE_INBREEDING, deme)) {
        return true;
    }
    const double last = (double)model->generations;
    for (const demes_epoch *epoch = described->epochs; epoch < described->epochs + described->epoch_count;
         epoch++) {
        deme_conditions found;
        if (!find_size(model, deme, (int64_t)fmax(last - epoch->start_time + 1, 0), &found, why) ||
            !find_size(model, deme, (int64_t)(last - epoch->end_time), &found, why)) {
            return false;
        }
    }
    return true;
}

bool conditions_resolve(population_model *model, map_field given[CURVES], failure *why)
{
    for (curve_id id = 0; id < CURVES; id++) {
        if (!curve_resolve(&model->curves[id], id, &given[id], &model->demography, why) ||
            !count_characters(model, id, &given[id], why)) {
            return false;
        }
    }
    for (int deme = 0; deme < model->graph.deme_count; deme++) {
        if (!check_deme(model, deme, why)) {
            return false;
        }
    }
    return true;
}

void conditions_free(population_model *model)
{
    for (curve *one = model->curves; one < model->curves + CURVES; one++) {
        curve_free(one);
    }
}
