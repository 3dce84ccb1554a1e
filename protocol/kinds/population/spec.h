/* The typed spec of `population`. docs/population.md has the model. */
#pragma once

#include "protocol/genetics/conditions.h"
#include "protocol/genetics/dfe_table.h"
#include "protocol/genetics/sample.h"
#include "protocol/job/spec.h"
#include "protocol/kinds/population/dominance.h"

enum {
    POPULATION_SPECTRUM_FS,
    POPULATION_COUNTS_NPY,
    POPULATION_SELECTION_NPY,
    POPULATION_TRAJECTORIES_NPY
};

typedef enum {
    START_EQUILIBRIUM,
    START_EMPTY,
    START_ALIKE, /* so many mutations of so many copies */
    START_COUNTS
} start_type;

enum {
    NO_GROUP = -1,

    /* `expected` has a row for every number of copies, unless there are more than so many for each mutation.
     */
    CLASSES_PER_MUTATION = 4
};

/* See burn_in.h. */
typedef struct {
    int64_t generations;    /* 0 for none. The run may add to them, if it is measured */
    living_demes roots;     /* those that exchange migrants */
    int groups[MAX_LIVING]; /* by slot in `roots`: see coalescence_groups */
    bool is_one_group;      /* of all the model's roots */
    bool is_measured;       /* selection may keep mutations for longer than `generations` allows for */
    double trial_scale;     /* over 1 if it is measured in a trial with so many times the mutations */
    double trial_mutations; /* an estimate of how many segregate in that */
} burn_in_plan;

typedef struct {
    json_field given;
    integer_field mutations;
    integer_field copies;
} start_alike;

/* Has one of its forms. */
typedef struct {
    json_field given;
    choice_field word; /* START_EQUILIBRIUM or START_EMPTY */
    file_field counts;
    start_alike alike;
} start_spec;

/* What a sample is taken from. */
typedef struct {
    int64_t generation;
    int64_t chromosomes; /* of its deme then, unless a formula is out of range and so fails the run */
} sampled_generation;

typedef struct {
    real_field sites;
    map_field curves[CURVES]; /* of formula_field, by deme */
    integer_field generations;
    file_field demes;
    list_field dfe; /* of dfe_spec */
    start_spec start;
    map_field sample; /* of sample_spec, by deme */
    flag_field replacement;
    flag_field expected;
    flag_field folded;
    list_field record; /* of integer_field */
    seed_field seed;

    /* Set by resolve. */
    population_model model;
    dfe_table effects; /* no bins without `dfe` */
    dominance_table dominance;
    start_type start_type;
    double start_mutations; /* at equilibrium, an estimate of their mean */
    int64_t start_copies;
    uint64_t start_digest; /* of a file of counts, else 0 */
    burn_in_plan burn_in;
    sample_plan sampling;
    sampled_generation sampled[MAX_LIVING]; /* by axis */
    bool has_earlier_samples;
    int64_t *records;
    size_t record_count;
    double peak_newcomers; /* estimates: of those born during the run, and of all */
    double peak_mutations;
} population_spec;

/* A job that goes on from another's counts with the same seed must not repeat that job's mutations. */
static inline uint64_t population_seed(const population_spec *spec)
{
    return spec->seed.value ^ spec->start_digest;
}

/* The mean number of new mutations in a generation. */
static inline double population_births(const population_spec *spec, const deme_conditions *deme)
{
    return deme->mutation_rate * deme->chromosomes * spec->sites.value;
}

static inline bool samples_with_replacement(const population_spec *spec)
{
    return spec->replacement.origin == ABSENT || spec->replacement.value;
}

/* The axis with the most chromosomes. */
static inline int largest_sample(const population_spec *spec)
{
    const sample_axis *const axes = spec->sampling.axes;
    int largest = 0;
    for (int axis = 1; axis < spec->sampling.axis_count; axis++) {
        largest = axes[axis].chromosomes > axes[largest].chromosomes ? axis : largest;
    }
    return largest;
}

/* Whether the host goes through the mutations at the end of the burn-in. */
static inline bool burn_in_ends_on_host(const burn_in_plan *plan)
{
    return plan->generations > 0 && (plan->is_measured || !plan->is_one_group);
}

/* A trial is as long as the burn-in that follows it. */
static inline int64_t burn_in_steps(const burn_in_plan *plan, int64_t generations)
{
    return plan->trial_scale > 1 ? 2 * generations : generations;
}

extern const job_kind POPULATION_KIND;
