#include "protocol/genetics/conditions.h"

#include "protocol/base/memory.h"
#include "protocol/genetics/history.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

static const struct {
    const char *key;
    double min;
    double max;
} RANGES[CURVES] = {
    [CURVE_SIZE] = {"size", 0, 1e15},
    [CURVE_MUTATION_RATE] = {"mutation_rate", 0, 1},
    [CURVE_SELECTION] = {"selection", -1, MAX_SELECTION},
    [CURVE_SELECTION_SLOPE] = {"selection_slope", -MAX_SELECTION, MAX_SELECTION},
    [CURVE_DOMINANCE] = {"dominance", -MAX_DOMINANCE, MAX_DOMINANCE},
    [CURVE_INBREEDING] = {"inbreeding", 0, 1},
};

/* NULL where the default holds. */
static const formula *formula_for(const population_model *model, curve_id id, int deme)
{
    const curve *const given = &model->curves[id];
    return given->by_deme != NULL ? given->by_deme[deme] : given->for_all;
}

static bool check_value(curve_id id, double value, failure *why)
{
    return (value >= RANGES[id].min && value <= RANGES[id].max) ||
           fail(why, FAIL_INVALID, RANGES[id].key, "%s must be from %g to %g, not %g", RANGES[id].key,
                RANGES[id].min, RANGES[id].max, isnan(value) ? NAN : value);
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
    const formula *const given = formula_for(model, id, deme);
    if (given == NULL) {
        return true;
    }
    *value = formula_evaluate(given, &(double){(double)generation});
    return check_value(id, *value, why) || add_deme_and_generation(model, deme, generation, why);
}

/* Sets `chromosomes` and `inbreeding`. */
static bool find_size(const population_model *model, int deme, int64_t generation, deme_conditions *found,
                      failure *why)
{
    const demes_epoch *const epoch = history_epoch(model, deme, generation);
    double size = history_size(model, epoch, generation);
    found->inbreeding = epoch->selfing_rate / (2 - epoch->selfing_rate);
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

bool conditions_at(const population_model *model, int deme, int64_t generation, deme_conditions *found,
                   failure *why)
{
    *found = (deme_conditions){.dominance = 0.5};
    return find_size(model, deme, generation, found, why) &&
           evaluate(model, CURVE_MUTATION_RATE, deme, generation, &found->mutation_rate, why) &&
           evaluate(model, CURVE_SELECTION, deme, generation, &found->selection, why) &&
           evaluate(model, CURVE_SELECTION_SLOPE, deme, generation, &found->selection_slope, why) &&
           evaluate(model, CURVE_DOMINANCE, deme, generation, &found->dominance, why);
}

static bool count_characters(population_model *model, int64_t characters, const char *key, failure *why)
{
    model->formula_characters += characters;
    return model->formula_characters <= MAX_FORMULA_CHARACTERS ||
           fail(why, FAIL_TOO_LARGE, key,
                "a job's formulas may have at most %d characters together, counting one in t that demes "
                "share once for each that is alive at a time",
                MAX_FORMULA_CHARACTERS);
}

/* Up to `demes` demes use it at a time. One without variables is folded to a number. */
static bool prepare_formula(population_model *model, curve_id id, formula_field *given, int demes,
                            failure *why)
{
    const char *const key = RANGES[id].key;
    const int64_t characters = (int64_t)json_string_length(given->json);
    if (!given->program.is_constant) {
        return count_characters(model, characters * demes, key, why);
    }
    const double constant = formula_constant_value(&given->program);
    formula_free(&given->program);
    given->program = formula_of_number(constant);
    return check_value(id, constant, why) && count_characters(model, characters, key, why);
}

static bool resolve_curve(population_model *model, curve_id id, const map_field *given, failure *why)
{
    curve *const resolved = &model->curves[id];
    formula_field *const formulas = given->items;
    if (given->is_single) {
        resolved->for_all = &formulas->program;
        return prepare_formula(model, id, formulas, model->max_living, why);
    }
    if (given->count > 0) {
        resolved->by_deme = must_allocate((size_t)model->graph.deme_count * sizeof(const formula *));
    }
    for (size_t i = 0; i < given->count; i++) {
        const int deme = history_deme_named(model, given->names[i], RANGES[id].key, why);
        if (deme < 0 || !prepare_formula(model, id, &formulas[i], 1, why)) {
            return false;
        }
        resolved->by_deme[deme] = &formulas[i].program;
    }
    return true;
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
        if (!resolve_curve(model, id, &given[id], why)) {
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
        free((void *)one->by_deme);
    }
}
