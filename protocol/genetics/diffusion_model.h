/*
 * The keys that `spectrum` and `fit` share: a population's model in the diffusion limit, where times and
 * sizes are not rounded. It is parsed once, and then instantiated at each point of parameters in
 * microseconds.
 */
#pragma once

#include "protocol/genetics/curve.h"
#include "protocol/genetics/demography.h"
#include "protocol/genetics/dfe.h"
#include "protocol/genetics/sample.h"

enum {
    DIFFUSION_MAX_CHROMOSOMES = 10000 /* sampled from one deme */
};

typedef struct {
    file_field demes;
    formula_field size;
    map_field sample; /* of sample_spec */
    formula_field sites;
    formula_field mutation_rate;
    map_field selection; /* these three of formula_field */
    map_field dominance;
    map_field inbreeding;
    list_field dfe; /* of dfe_spec */
    formula_field misidentification;
} diffusion_keys;

/* For GROUP. No key is required, since observed data may stand in for some. */
extern const param DIFFUSION_PARAMS[];

typedef struct {
    const diffusion_keys *keys;
    const formula_parameters *parameters;
    demes_template demography; /* with one root, which is deme 0 */
    sample_plan sample;        /* no axes if the key is absent. Observed data may then give it some */
    curve selection;
    curve dominance;
    curve inbreeding;
    bool has_rate; /* sites and mutation_rate are given */

    parameter_set used;          /* by any formula */
    parameter_set used_over_dfe; /* by those on which the spectrum of a given s depends, but for its scale */
} diffusion_model;

/*
 * Fills a zeroed model, which borrows from the job. It checks what holds at every point, so with no
 * parameters the caller then instantiates it once. Free it whether or not this succeeds.
 */
bool diffusion_model_read(diffusion_model *model, diffusion_keys *keys, const job_spec *job,
                          const job_inputs *inputs, failure *why);
void diffusion_model_free(diffusion_model *model);

typedef struct {
    double selection;  /* 0 with a DFE */
    double dominance;  /* NaN if it is a formula in s: see diffusion_dominance */
    double inbreeding; /* NaN if it follows the epochs' selfing: see diffusion_inbreeding */
} diffusion_deme;

typedef struct {
    demes_model graph;               /* with its times in generations */
    diffusion_deme *demes;           /* in the graph's order */
    double sample_times[MAX_LIVING]; /* in generations, by axis */
    double mutations;                /* sites * mutation_rate; NaN without them */
    double misidentification;
    dfe_mixture effects;
    double *point; /* the values of the formulas' variables */
} diffusion_instance;

/*
 * `values` are those of the parameters, in their order; NULL if there are none. Threads may share the model.
 * Fails with the model's own complaint where the point is not valid. Free the instance in either case.
 */
bool diffusion_instantiate(const diffusion_model *model, const double *values, diffusion_instance *instance,
                           failure *why);
void diffusion_instance_free(diffusion_instance *instance);

/* F in one of a deme's epochs. */
double diffusion_inbreeding(const diffusion_instance *instance, int deme, const demes_epoch *epoch);

/* h of a mutation with this s. Fails if a formula in s gives one out of range. */
bool diffusion_dominance(const diffusion_model *model, const diffusion_instance *instance, int deme,
                         double selection, double *dominance, failure *why);

/* The Demes model in YAML, with numbers for its formulas and in its own units. The caller frees the text. */
char *diffusion_demes_yaml(const diffusion_model *model, const diffusion_instance *instance);
