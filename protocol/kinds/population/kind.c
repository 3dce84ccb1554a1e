/* The keys, result, files and costs of `population`. */
#include "protocol/kinds/population/spec.h"

#include "protocol/genetics/spectrum_keys.h"
#include "protocol/kinds/population/resolve.h"
#include "protocol/kinds/population/sampling.h"

#define CURVE(key, id) CURVE_IN(key, id, CURVE_VARIABLES)
#define CURVE_IN(key, id, names)                                         \
    PARAM_NAMED(key, population_spec, curves[id]),                       \
        .takes_single = true, .variables = (names), .format = "formula", \
        ITEMS(formula_field, .expected = "a number, a formula in t, or an object of those by deme")

enum {
    MAX_RECORDS = 100000
};

static const char *const CURVE_VARIABLES[] = {[VARIABLE_T] = "t", NULL};

/* A constant may be named s, so long as this formula does not name it beside a dfe. */
static const char *const DOMINANCE_VARIABLES[] = {[VARIABLE_T] = "t", [VARIABLE_S] = "s", NULL};

static const char *const START_WORDS[] = {[START_EQUILIBRIUM] = "equilibrium", [START_EMPTY] = "empty", NULL};

static const param START_ALIKE_PARAMS[] = {
    {PARAM(start_alike, mutations), .max = MAX_MUTATIONS, .max_is_capacity = true, .required = true,
     .summary = "how many there are, all in the first root deme"},
    {PARAM(start_alike, copies), .min = 1, .max = MAX_CHROMOSOMES, .required = true,
     .summary = "of each mutation"},
    {0},
};

static const param START_FORMS[] = {
    {PARAM(start_spec, word), .choices = START_WORDS},
    {PARAM(start_spec, counts), .is_binary = true},
    {PARAM(start_spec, alike), .members = START_ALIKE_PARAMS},
    {0},
};

static const param PARAMS[] = {
    {PARAM(population_spec, sites), .excludes_min = true, .max = 1e18, .max_is_capacity = true,
     .takes_formula = true, .required = true, .summary = "L, the number of sites"},
    {CURVE("mutation_rate", CURVE_MUTATION_RATE), .required = true,
     .summary = "per site per generation. Like size, selection, selection_slope, dominance and "
                "inbreeding, a number, a formula in the generation t, or an object of those by deme"},
    {CURVE("size", CURVE_SIZE), .summary = "N, in diploid individuals; required without demes"},
    {PARAM(population_spec, generations), .max = MAX_GENERATIONS, .max_is_capacity = true,
     .takes_formula = true, .summary = "required without demes; else as far back as the model goes"},
    {PARAM(population_spec, demes), .takes_object = true,
     .summary = "a Demes model, as a file or an object; with constants, its numbers may be formulas"},
    {CURVE("selection", CURVE_SELECTION), .default_json = "0", .summary = "s, with fitnesses 1 : 1+hs : 1+s"},
    {CURVE("selection_slope", CURVE_SELECTION_SLOPE), .default_json = "0",
     .summary = "at frequency x, s is selection + selection_slope * x"},
    {PARAM(population_spec, dfe), DFE_ROW},
    {CURVE_IN("dominance", CURVE_DOMINANCE, DOMINANCE_VARIABLES), .default_json = "0.5",
     .summary = "h; with a dfe, its formula may name the mutation's s in place of t"},
    {CURVE("inbreeding", CURVE_INBREEDING),
     .summary = "F, from 0 to 1; else 0, or as the model's selfing_rate gives"},
    {PARAM(population_spec, start), .one_of = START_FORMS, .format = "file",
     .default_json = "\"equilibrium\"",
     .expected = "equilibrium, empty, {\"mutations\": N, \"copies\": K} or an uploaded counts.npy",
     .summary = "equilibrium, empty, {mutations, copies}, or a counts.npy file"},
    {PARAM(population_spec, sample), SAMPLE_ROW,
     .summary = "chromosomes to sample at the end: a number or all, or an object by deme of those or, for an "
                "earlier sample, of {n, time}"},
    {PARAM(population_spec, replacement),
     .summary = "false samples chromosomes without replacement; true unless it is given"},
    {PARAM(population_spec, expected), .default_json = "false",
     .summary = "the mean spectrum over samplings, instead of one sample's"},
    {PARAM(population_spec, folded), .default_json = "false", .summary = "the minor-allele spectrum"},
    {PARAM(population_spec, record), .min = 1, .max = MAX_RECORDS, .max_is_capacity = true,
     ITEMS(integer_field, .max = MAX_GENERATIONS),
     .summary = "generations at which to keep every mutation's counts"},
    {PARAM(population_spec, seed), .summary = "drawn and recorded if absent"},
    {0},
};

static const param RESULT[] = {
    {"generations", PARAM_INTEGER, .required = true, .summary = "that were run, after the burn-in"},
    {"burn_in", PARAM_INTEGER, .required = true,
     .summary = "the generations that were run before generation 0"},
    {"demes", PARAM_LIST, ITEMS(text_field), .required = true, .summary = "those alive at the end"},
    {"mutations", PARAM_INTEGER, .required = true, .summary = "segregating at the end"},
    {"fixed", PARAM_INTEGER, .required = true, .summary = "during the run"},
    {"lost", PARAM_INTEGER, .required = true, .summary = "during the run"},
    {"load", PARAM_MAP, ITEMS(real_field), .required = true,
     .summary = "by living deme: the sum of 1 - mean fitness over the segregating mutations"},
    {"sample", PARAM_GROUP, .members = SPECTRUM_RESULT_KEYS},
    {0},
};

static const job_example EXAMPLES[] = {
    {"Selection in a growing population",
     "'sites': 1e7, 'mutation_rate': 1e-8, 'generations': 200, "
     "'size': 'if(t <= 100, 5000, 20000)', 'selection': -0.0005, 'sample': 20"},
    {"Two demes after a split",
     "'sites': 1e8, 'mutation_rate': 1e-8, 'sample': {'east': 20, 'west': 20}, "
     "'demes': {'time_units': 'generations', 'demes': ["
     "{'name': 'origin', 'epochs': [{'start_size': 2000, 'end_time': 300}]}, "
     "{'name': 'east', 'ancestors': ['origin'], 'epochs': [{'start_size': 2000}]}, "
     "{'name': 'west', 'ancestors': ['origin'], 'epochs': [{'start_size': 800}]}]}"},
    {0},
};

static const output_kind OUTPUTS[] = {
    [POPULATION_SPECTRUM_FS] = {"spectrum.fs", "text/plain", "the spectrum, for dadi; usual with sample"},
    [POPULATION_COUNTS_NPY] = {"counts.npy", "application/octet-stream",
                               "int32 copies at the end, [mutation, deme]; on request"},
    [POPULATION_SELECTION_NPY] = {"selection.npy", "application/octet-stream",
                                  "float64 s of each of those mutations; on request"},
    [POPULATION_TRAJECTORIES_NPY] = {"trajectories.npy", "application/octet-stream",
                                     "int32 copies, [record, mutation, deme]; usual with record"},
    {0},
};

static output_plan plan_output(const void *typed, int output)
{
    const population_spec *const spec = typed;
    const double records = (double)spec->record_count;
    switch (output) {
    case POPULATION_SPECTRUM_FS:
        return (output_plan){.usual = spec->sampling.axis_count > 0,
                             .impossible = spec->sampling.axis_count > 0 ? NULL : "there is no sample",
                             .bytes = 200 + (spec->expected.value ? 24 : 8) * (double)spec->sampling.cells};
    case POPULATION_TRAJECTORIES_NPY:
        /* Each record sees some newcomers that no other does. */
        return (output_plan){.usual = records > 0,
                             .impossible = records > 0 ? NULL : "there is no record",
                             .bytes = 4 * records * spec->model.graph.deme_count *
                                      (spec->start_mutations + spec->peak_newcomers * (1 + records / 20))};
    default:
        return (output_plan){.bytes = spec->peak_mutations *
                                      (output == POPULATION_COUNTS_NPY ? 4 * spec->model.max_living : 8)};
    }
}

static const double SPAN_TABLE_BYTES = 4 << 20;
static const double FILE_BUFFER_BYTES = 2 << 20;

static job_cost cost(const void *typed, output_set outputs)
{
    const population_spec *const spec = typed;
    const double generations =
        (double)(burn_in_steps(&spec->burn_in, spec->burn_in.generations) + spec->generations.value);
    const double draws = spec->peak_mutations * spec->model.max_living * (generations + 1);
    const double bytes_each = 8 + 4 * spec->model.max_living + (spec->effects.count > 0 ? 8 : 0);

    /* Mutations are sorted for their files. The host holds a list for each record, and for some burn-ins. */
    const double records = output_in(outputs, POPULATION_TRAJECTORIES_NPY) ? (double)spec->record_count : 0;
    const bool lists =
        output_in(outputs, POPULATION_COUNTS_NPY) || output_in(outputs, POPULATION_SELECTION_NPY);
    const double host_lists = records + burn_in_ends_on_host(&spec->burn_in);
    const double sort_bytes_each = lists || records > 0 ? 16 : 0;
    return (job_cost){
        .host_bytes = (lists ? FILE_BUFFER_BYTES : 0) +
                      host_lists * spec->peak_mutations * (bytes_each + 24) +
                      16 * (double)spec->sampling.cells,
        /* Two lists of the mutations, each with room to spare. */
        .memory_bytes = SPAN_TABLE_BYTES + spec->peak_mutations * (3 * bytes_each + sort_bytes_each) +
                        sampling_bytes(spec),
        .seconds = {[BACKEND_CUDA] = draws / 5e11 + generations * 5e-7,
                    [BACKEND_CPU] = draws / 5e8 + generations * 1e-7},
    };
}

const job_kind POPULATION_KIND = {
    .name = "population",
    .summary = "Forward Wright-Fisher simulation of unlinked sites, with selection and demography",
    .examples = EXAMPLES,
    .params = PARAMS,
    .spec_size = sizeof(population_spec),
    .result = RESULT,
    .outputs = OUTPUTS,
    .formula_variables = CURVE_VARIABLES,
    .resolve = population_resolve,
    .resolves_slowly = true,
    .release = population_release,
    .plan_output = plan_output,
    .cost = cost,
};
