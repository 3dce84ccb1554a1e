#include "protocol/genetics/curve.h"

#include "protocol/base/memory.h"
#include "protocol/genetics/bounds.h"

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

const char *curve_key(curve_id id)
{
    return RANGES[id].key;
}

static bool check_value(curve_id id, double value, failure *why)
{
    return (value >= RANGES[id].min && value <= RANGES[id].max) ||
           fail(why, FAIL_INVALID, RANGES[id].key, "%s must be from %g to %g, not %g", RANGES[id].key,
                RANGES[id].min, RANGES[id].max, isnan(value) ? NAN : value);
}

static bool fold_if_constant(curve_id id, formula *given, failure *why)
{
    if (!given->is_constant) {
        return true;
    }
    const double constant = formula_constant_value(given);
    formula_free(given);
    *given = formula_of_number(constant);
    return check_value(id, constant, why);
}

bool curve_resolve(curve *self, curve_id id, const map_field *given, const demes_template *demes,
                   failure *why)
{
    formula_field *const formulas = given->items;
    if (given->is_single) {
        self->for_all = &formulas->program;
        return fold_if_constant(id, &formulas->program, why);
    }
    if (given->count > 0) {
        self->by_deme = must_allocate((size_t)demes->deme_count * sizeof(const formula *));
    }
    for (size_t i = 0; i < given->count; i++) {
        const int deme = demes_template_find(demes, given->names[i], why);
        if (deme < 0) {
            return blame_within(why, RANGES[id].key);
        }
        self->by_deme[deme] = &formulas[i].program;
        if (!fold_if_constant(id, &formulas[i].program, why)) {
            return false;
        }
    }
    return true;
}

void curve_free(curve *self)
{
    free((void *)self->by_deme);
}

bool curve_check_dominance_in_s(const map_field *given, int own_selection, failure *why)
{
    const formula_field *const formulas = given->items;
    for (size_t i = 0; i < given->count; i++) {
        const int column = formulas[i].text != NULL ? formula_column_of(formulas[i].text, "s") : 0;
        if (column > 0 && !formula_uses(&formulas[i].program, own_selection)) {
            return fail(why, FAIL_INVALID, RANGES[CURVE_DOMINANCE].key,
                        "%s: column %d: beside a dfe, s is each mutation's own; give your constant or "
                        "parameter s another name",
                        formulas[i].key, column);
        }
    }
    return true;
}

bool curve_evaluate(const curve *self, curve_id id, int deme, const double *variables, double *value,
                    failure *why)
{
    const formula *const given = curve_formula(self, deme);
    if (given == NULL) {
        return true;
    }
    *value = formula_evaluate(given, variables);
    return check_value(id, *value, why);
}
