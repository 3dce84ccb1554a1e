#include "protocol/genetics/dfe.h"

#include "protocol/base/memory.h"
#include "protocol/genetics/bounds.h"
#include "protocol/genetics/quantity.h"

#include <stdlib.h>

enum {
    MAX_VALUES = 1000
};

enum {
    GAMMA,
    EXPONENTIAL,
    LOGNORMAL,
    DISCRETE
};

static const char *const TYPES[] = {"gamma", "exponential", "lognormal", "discrete", NULL};

static const value_range SELECTION = {-MAX_SELECTION, MAX_SELECTION, .max_is_capacity = true};
static const value_range SHAPE = {1e-6, 1e6, .max_is_capacity = true};
static const value_range SIGMA = {.max = 10, .max_is_capacity = true};
static const value_range SHARE = {.max = 1};
static const value_range WEIGHT = {.max = 1e15, .max_is_capacity = true};

const param DFE_PARAMS[] = {
    {PARAM(dfe_spec, type), .choices = TYPES, .required = true,
     .summary = "gamma, exponential, lognormal or discrete"},
    {PARAM(dfe_spec, mean), .summary = "of s, which takes its sign; for all types but discrete"},
    {PARAM(dfe_spec, shape), .summary = "for gamma"},
    {PARAM(dfe_spec, sigma), .summary = "for lognormal: the deviation of log |s|"},
    {PARAM(dfe_spec, neutral), .summary = "the share of mutations with s = 0"},
    {PARAM(dfe_spec, weight), .summary = "in a list: this part's share of the mixture"},
    {PARAM(dfe_spec, values), .min = 1, .max = MAX_VALUES, .max_is_capacity = true, ITEMS(formula_field),
     .summary = "for discrete: the values of s"},
    {PARAM(dfe_spec, weights), .min = 1, .max = MAX_VALUES, ITEMS(formula_field),
     .summary = "for discrete: a weight for each value"},
    {0},
};

static bool check_key(const dfe_spec *spec, origin given, const char *key, bool applies, failure *why)
{
    return (given != ABSENT) == applies ||
           fail(why, FAIL_INVALID, "dfe", "%s: the type %s %s %s", spec->given.key, TYPES[spec->type.value],
                applies ? "needs" : "takes no", key);
}

static bool check_keys(const dfe_spec *spec, bool is_in_list, failure *why)
{
    const int type = spec->type.value;
    if ((spec->weight.origin != ABSENT) != is_in_list) {
        return fail(why, FAIL_INVALID, "dfe", "%s: %s", spec->given.key,
                    is_in_list ? "each part of a mixture needs a weight"
                               : "a weight is for the parts of a mixture, which is a list");
    }
    return check_key(spec, spec->mean.origin, "mean", type != DISCRETE, why) &&
           check_key(spec, spec->shape.origin, "shape", type == GAMMA, why) &&
           check_key(spec, spec->sigma.origin, "sigma", type == LOGNORMAL, why) &&
           check_key(spec, spec->values.origin, "values", type == DISCRETE, why) &&
           check_key(spec, spec->weights.origin, "weights", type == DISCRETE, why) &&
           (spec->values.count == spec->weights.count ||
            fail(why, FAIL_INVALID, "dfe", "%s: values and weights must be lists of one length",
                 spec->given.key));
}

static bool parse_part(dfe_spec *spec, formula_scope scope, failure *why)
{
    formula_field *const values = spec->values.items;
    formula_field *const weights = spec->weights.items;
    for (size_t i = 0; i < spec->values.count; i++) {
        if (!quantity_parse(&values[i], scope, SELECTION, why) ||
            !quantity_parse(&weights[i], scope, WEIGHT, why)) {
            return false;
        }
    }
    return quantity_parse(&spec->mean, scope, SELECTION, why) &&
           quantity_parse(&spec->shape, scope, SHAPE, why) &&
           quantity_parse(&spec->sigma, scope, SIGMA, why) &&
           quantity_parse(&spec->neutral, scope, SHARE, why) &&
           quantity_parse(&spec->weight, scope, WEIGHT, why);
}

bool dfe_parse(const list_field *given, formula_scope scope, failure *why)
{
    dfe_spec *const specs = given->items;
    for (size_t i = 0; i < given->count; i++) {
        if (!check_keys(&specs[i], !given->is_single, why) || !parse_part(&specs[i], scope, why)) {
            return false;
        }
    }
    return true;
}

parameter_set dfe_parameters(const list_field *given, const formula_parameters *parameters)
{
    parameter_set used = 0;
    for (size_t part = 0; part < given->count; part++) {
        const dfe_spec *const spec = (const dfe_spec *)given->items + part;
        const formula_field *const numbers[] = {&spec->mean, &spec->shape, &spec->sigma, &spec->neutral,
                                                &spec->weight};
        for (size_t i = 0; i < COUNT_OF(numbers); i++) {
            used |= formula_parameters_used(parameters, &numbers[i]->program);
        }
        const formula_field *const values = spec->values.items;
        const formula_field *const weights = spec->weights.items;
        for (size_t i = 0; i < spec->values.count; i++) {
            used |= formula_parameters_used(parameters, &values[i].program) |
                    formula_parameters_used(parameters, &weights[i].program);
        }
    }
    return used;
}

/* --- At a point --- */

static bool evaluate_outcomes(const dfe_spec *spec, const double *point, dfe_part *part, failure *why)
{
    const formula_field *const values = spec->values.items;
    const formula_field *const weights = spec->weights.items;
    part->outcome_count = (int)spec->values.count;
    part->outcomes = must_allocate(spec->values.count * sizeof *part->outcomes);
    double total = 0;
    for (int i = 0; i < part->outcome_count; i++) {
        if (!quantity_evaluate(&values[i], point, SELECTION, &part->outcomes[i].selection, why) ||
            !quantity_evaluate(&weights[i], point, WEIGHT, &part->outcomes[i].probability, why)) {
            return false;
        }
        total += part->outcomes[i].probability;
    }
    if (total == 0) {
        return fail(why, FAIL_INVALID, "dfe", "%s: the weights cannot all be 0", spec->given.key);
    }
    for (int i = 0; i < part->outcome_count; i++) {
        part->outcomes[i].probability /= total;
    }
    return true;
}

static bool evaluate_part(const dfe_spec *spec, const double *point, dfe_part *part, failure *why)
{
    static const dfe_family FAMILIES[] = {[GAMMA] = DFE_GAMMA,
                                          [EXPONENTIAL] = DFE_GAMMA,
                                          [LOGNORMAL] = DFE_LOGNORMAL,
                                          [DISCRETE] = DFE_DISCRETE};
    *part = (dfe_part){FAMILIES[spec->type.value], .weight = 1, .shape = 1};
    return quantity_evaluate(&spec->mean, point, SELECTION, &part->mean, why) &&
           quantity_evaluate(&spec->shape, point, SHAPE, &part->shape, why) &&
           quantity_evaluate(&spec->sigma, point, SIGMA, &part->sigma, why) &&
           quantity_evaluate(&spec->neutral, point, SHARE, &part->neutral, why) &&
           quantity_evaluate(&spec->weight, point, WEIGHT, &part->weight, why) &&
           (part->family != DFE_DISCRETE || evaluate_outcomes(spec, point, part, why));
}

bool dfe_at(const list_field *given, const double *point, dfe_mixture *mixture, failure *why)
{
    *mixture = (dfe_mixture){.part_count = (int)given->count};
    const dfe_spec *const specs = given->items;
    double total = 0;
    for (int i = 0; i < mixture->part_count; i++) {
        if (!evaluate_part(&specs[i], point, &mixture->parts[i], why)) {
            return false;
        }
        total += mixture->parts[i].weight;
    }
    if (mixture->part_count > 0 && total == 0) {
        return fail(why, FAIL_INVALID, "dfe", "dfe: the parts' weights cannot all be 0");
    }
    for (int i = 0; i < mixture->part_count; i++) {
        mixture->parts[i].weight /= total;
    }
    return true;
}

void dfe_free(dfe_mixture *mixture)
{
    for (int i = 0; i < mixture->part_count; i++) {
        free(mixture->parts[i].outcomes);
    }
    mixture->part_count = 0;
}
