#include "protocol/genetics/dfe.h"

#include "protocol/base/memory.h"
#include "protocol/base/reproducible.h"

#include <stdlib.h>

enum {
    MAX_VALUES = 1000
};

/* A table reaches as far as the density of log |s| is within e^-25 of its peak, in bins of at most 2%. */
static const double NEGLIGIBLE = 25;
static const double MAX_BIN_WIDTH = 0.02;
static const double BINS_PER_DEVIATION = 25;

/* Below e^-32 of the mean, the rest of a gamma distribution is one bin. */
static const double MIN_LOG_RATIO = -32;

typedef enum {
    GAMMA,
    EXPONENTIAL,
    LOGNORMAL,
    DISCRETE
} dfe_type;

static const char *const TYPES[] = {"gamma", "exponential", "lognormal", "discrete", NULL};

#define SELECTION .min = -MAX_SELECTION, .max = MAX_SELECTION, .max_is_capacity = true

const param DFE_PARAMS[] = {
    {PARAM(dfe_spec, type), .choices = TYPES, .required = true,
     .summary = "gamma, exponential, lognormal or discrete"},
    {PARAM(dfe_spec, mean), SELECTION, .summary = "of s, which takes its sign; for all types but discrete"},
    {PARAM(dfe_spec, shape), .min = 1e-6, .max = 1e6, .max_is_capacity = true, .summary = "for gamma"},
    {PARAM(dfe_spec, sigma), .max = 10, .max_is_capacity = true,
     .summary = "for lognormal: the deviation of log |s|"},
    {PARAM(dfe_spec, neutral), .max = 1, .summary = "the share of mutations with s = 0"},
    {PARAM(dfe_spec, values), .min = 1, .max = MAX_VALUES, .max_is_capacity = true,
     ITEMS(real_field, SELECTION), .summary = "for discrete: the values of s"},
    {PARAM(dfe_spec, weights), .min = 1, .max = MAX_VALUES,
     ITEMS(real_field, .max = 1e15, .max_is_capacity = true),
     .summary = "for discrete: a weight for each value"},
    {0},
};

static double clamp_selection(double selection)
{
    return fmin(fmax(selection, -1), MAX_SELECTION);
}

static void add_bin(dfe_table *table, double near, double far, double tilt, double weight)
{
    table->bins = must_grow(table->bins, (size_t)table->count, sizeof *table->bins);
    const double before = table->count > 0 ? table->bins[table->count - 1].cumulative : 0;
    table->bins[table->count++] =
        (dfe_bin){clamp_selection(near), clamp_selection(far), tilt, before + weight};
}

/* Of z = log(s / mean), relative to its peak. */
static double log_density(const dfe_spec *spec, double z)
{
    if (spec->type.value == LOGNORMAL) {
        const double deviations = z / spec->sigma.value + spec->sigma.value / 2;
        return -deviations * deviations / 2;
    }
    return spec->shape.value * (z - REPRODUCIBLE(expm1)(z));
}

static double density(const dfe_spec *spec, double z)
{
    return REPRODUCIBLE(exp)(log_density(spec, z));
}

static void tabulate_smooth(const dfe_spec *spec, dfe_table *table)
{
    const bool is_gamma = spec->type.value != LOGNORMAL;
    const double mean = spec->mean.value;
    const double peak = is_gamma ? 0 : -spec->sigma.value * spec->sigma.value / 2;
    const double deviation = is_gamma ? 1 / sqrt(spec->shape.value) : spec->sigma.value;
    const double width = fmin(MAX_BIN_WIDTH, deviation / BINS_PER_DEVIATION);
    if (width < 1e-12) {
        add_bin(table, mean, mean, 0, 1);
        return;
    }
    int first = 0;
    while (log_density(spec, peak + first * width) > -NEGLIGIBLE &&
           (!is_gamma || first * width > MIN_LOG_RATIO)) {
        first--;
    }
    if (is_gamma && first * width <= MIN_LOG_RATIO) {
        const double smallest = mean * REPRODUCIBLE(exp)(first * width);
        add_bin(table, smallest, smallest, 0, density(spec, first * width) / spec->shape.value);
    }
    for (int bin = first; bin < 0 || log_density(spec, peak + bin * width) > -NEGLIGIBLE; bin++) {
        const double z = peak + bin * width;
        const double near = REPRODUCIBLE(exp)(z);
        const double far = REPRODUCIBLE(exp)(z + width);
        const double simpson = density(spec, z) + 4 * density(spec, z + width / 2) + density(spec, z + width);
        add_bin(table, mean * near, mean * far,
                ramp_tilt(density(spec, z) / near, density(spec, z + width) / far), simpson * width / 6);
    }
}

typedef struct {
    double value;
    double weight;
} outcome;

/* Equal values are ordered too, so that the order does not depend on the C library. */
static int compare_outcomes(const void *first, const void *second)
{
    const outcome *const one = first;
    const outcome *const other = second;
    const double difference =
        one->value != other->value ? one->value - other->value : one->weight - other->weight;
    return (difference > 0) - (difference < 0);
}

static bool tabulate_discrete(const dfe_spec *spec, dfe_table *table, failure *why)
{
    const size_t count = spec->values.count;
    if (spec->weights.count != count) {
        return fail(why, FAIL_INVALID, NULL, "values and weights must be lists of one length");
    }
    const real_field *const values = spec->values.items;
    const real_field *const weights = spec->weights.items;
    outcome outcomes[MAX_VALUES];
    for (size_t i = 0; i < count; i++) {
        outcomes[i] = (outcome){values[i].value, weights[i].value};
    }
    qsort(outcomes, count, sizeof *outcomes, compare_outcomes); /* neighbours can share an equilibrium */
    for (const outcome *one = outcomes; one < outcomes + count; one++) {
        if (one->weight > 0) {
            add_bin(table, one->value, one->value, 0, one->weight);
        }
    }
    return table->count > 0 || fail(why, FAIL_INVALID, NULL, "the weights cannot all be 0");
}

static bool check_key(const dfe_spec *spec, origin given, const char *key, bool applies, failure *why)
{
    return (given != ABSENT) == applies || fail(why, FAIL_INVALID, NULL, "the type %s %s %s",
                                                TYPES[spec->type.value], applies ? "needs" : "takes no", key);
}

static bool check_keys(const dfe_spec *spec, failure *why)
{
    const int type = spec->type.value;
    return check_key(spec, spec->mean.origin, "mean", type != DISCRETE, why) &&
           check_key(spec, spec->shape.origin, "shape", type == GAMMA, why) &&
           check_key(spec, spec->sigma.origin, "sigma", type == LOGNORMAL, why) &&
           check_key(spec, spec->values.origin, "values", type == DISCRETE, why) &&
           check_key(spec, spec->weights.origin, "weights", type == DISCRETE, why);
}

bool dfe_tabulate(const dfe_spec *given, dfe_table *table, failure *why)
{
    if (!check_keys(given, why)) {
        return false;
    }
    dfe_spec spec = *given;
    if (spec.type.value == EXPONENTIAL) {
        spec.shape.value = 1;
    }
    if (spec.type.value != DISCRETE) {
        tabulate_smooth(&spec, table);
    } else if (!tabulate_discrete(&spec, table, why)) {
        return false;
    }
    const double total = table->bins[table->count - 1].cumulative;
    for (int i = 0; i < table->count; i++) {
        table->bins[i].cumulative = table->bins[i].cumulative / total * (1 - spec.neutral.value);
    }
    if (spec.neutral.value > 0) {
        add_bin(table, 0, 0, 0, spec.neutral.value);
    }
    return true;
}
