/* Distributions of fitness effects: the key `dfe`, and the mixture that it describes at a point. */
#pragma once

#include "protocol/formula/parameters.h"
#include "protocol/job/param.h"

enum {
    DFE_MAX_PARTS = 8
};

typedef struct {
    json_field given;
    choice_field type;
    formula_field mean;
    formula_field shape;
    formula_field sigma;
    formula_field neutral;
    formula_field weight;
    list_field values;  /* of formula_field */
    list_field weights; /* of formula_field */
} dfe_spec;

extern const param DFE_PARAMS[];

/* Follows PARAM in the row of a list_field of dfe_spec. */
#define DFE_ROW                                                                                            \
    .takes_single = true, .min = 1, .max = DFE_MAX_PARTS, .max_is_capacity = true,                         \
    ITEMS(dfe_spec, .members = DFE_PARAMS),                                                                \
    .summary = "each mutation draws its s: {type: gamma, mean, shape}, {type: exponential, mean}, {type: " \
               "lognormal, mean, sigma} or {type: discrete, values, weights}, with a share neutral; or a " \
               "list of those, each with a weight"

typedef enum {
    DFE_GAMMA, /* an exponential is one of shape 1 */
    DFE_LOGNORMAL,
    DFE_DISCRETE
} dfe_family;

typedef struct {
    double selection;
    double probability;
} dfe_outcome;

/* As it was given: s is not yet kept from -1 to MAX_SELECTION. */
typedef struct {
    dfe_family family;
    double weight;  /* those of a mixture sum to 1 */
    double neutral; /* the share of this part that has s = 0 instead */
    double mean;    /* of s, which has its sign. It may be 0 */
    double shape;
    double sigma;          /* of log |s|. It may be 0 */
    dfe_outcome *outcomes; /* as listed, with probabilities that sum to 1. Some may be 0 */
    int outcome_count;
} dfe_part;

typedef struct {
    dfe_part parts[DFE_MAX_PARTS];
    int part_count; /* 0 without a DFE */
} dfe_mixture;

/* For a part that is not discrete, these describe the density of z = log(s / mean). */
static inline double dfe_log_peak(const dfe_part *part)
{
    return part->family == DFE_GAMMA ? 0 : -part->sigma * part->sigma / 2;
}

static inline double dfe_log_deviation(const dfe_part *part)
{
    return part->family == DFE_GAMMA ? 1 / sqrt(part->shape) : part->sigma;
}

/* Relative to its peak. */
static inline double dfe_log_density(const dfe_part *part, double z)
{
    if (part->family == DFE_LOGNORMAL) {
        const double deviations = z / part->sigma + part->sigma / 2;
        return -deviations * deviations / 2;
    }
    return part->shape * (z - REPRODUCIBLE(expm1)(z));
}

/* Checks the keys against the types, and parses the formulas. `given` is a list of dfe_spec, or absent. */
bool dfe_parse(const list_field *given, formula_scope scope, failure *why);

parameter_set dfe_parameters(const list_field *given, const formula_parameters *parameters);

/* Threads may share `given`. Call dfe_free whether or not it succeeds. */
bool dfe_at(const list_field *given, const double *point, dfe_mixture *mixture, failure *why);
void dfe_free(dfe_mixture *mixture);
