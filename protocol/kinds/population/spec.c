/* The keys, files and costs of `population`. */
#include "protocol/kinds/population/spec.h"

#include "protocol/kinds/population/resolve.h"

#define CURVE "{\"type\": [\"number\", \"string\", \"object\"], \"format\": \"formula\"}"

static const param PARAMS[] = {
    {PARAM(population_spec, sites), .above_least = true, .most = INT64_C(1000000000000000000),
     .most_is_capacity = true, .summary = "L, the number of sites; required"},
    {PARAM(population_spec, mutation_rate), .schema = CURVE,
     .summary = "per site per generation; required. Like size, selection, selection_slope, dominance and "
                "inbreeding, a number, a formula in the generation t, or an object of those by deme"},
    {PARAM(population_spec, size), .schema = CURVE,
     .summary = "N, in diploid individuals; required without demes"},
    {PARAM(population_spec, generations), .most = MAX_GENERATIONS, .most_is_capacity = true,
     .summary = "required without demes; else as far back as the model goes"},
    {PARAM(population_spec, demes), .takes_object = true, .summary = "a Demes model, as a file or an object"},
    {PARAM(population_spec, selection), .schema = CURVE, .fallback = "0",
     .summary = "s, with fitnesses 1 : 1+hs : 1+s"},
    {PARAM(population_spec, selection_slope), .schema = CURVE, .fallback = "0",
     .summary = "at frequency x, s is selection + selection_slope * x"},
    {PARAM(population_spec, dfe), .schema = "{\"type\": \"object\"}",
     .summary = "each mutation draws its s: {type: gamma, mean, shape}, {type: exponential, mean}, {type: "
                "lognormal, mean, sigma} or {type: discrete, values, weights}, with a share neutral"},
    {PARAM(population_spec, dominance), .schema = CURVE, .fallback = "0.5", .summary = "h"},
    {PARAM(population_spec, inbreeding), .schema = CURVE,
     .summary = "F, from 0 to 1; else 0, or as the model's selfing_rate gives"},
    {PARAM(population_spec, start), .takes_object = true, .fallback = "\"equilibrium\"",
     .summary = "equilibrium, empty, {mutations, copies}, or a counts.npy file"},
    {PARAM(population_spec, sample), .schema = "{\"type\": [\"integer\", \"string\", \"object\"]}",
     .summary = "chromosomes to sample at the end: a number or all, or an object of those by deme"},
    {PARAM(population_spec, expected), .fallback = "false",
     .summary = "the mean spectrum over samplings, instead of one sample's"},
    {PARAM(population_spec, folded), .fallback = "false", .summary = "the minor-allele spectrum"},
    {PARAM(population_spec, record), .schema = "{\"type\": \"array\", \"items\": {\"type\": \"integer\"}}",
     .summary = "generations at which to keep every mutation's counts"},
    {PARAM(population_spec, seed), .summary = "drawn and recorded if absent"},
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

static job_cost cost(const void *typed, output_set outputs)
{
    const population_spec *const spec = typed;
    const double generations =
        (double)(burn_in_steps(&spec->burn_in, spec->burn_in.generations) + spec->generations.value);
    const double draws = spec->peak_mutations * spec->model.max_living * (generations + 1);
    const double bytes_each = 8 + 4 * spec->model.max_living + (spec->effects.count > 0 ? 8 : 0);

    /* The host sorts the mutations for their files, and holds a list of them for each record. */
    const bool lists = output_in(outputs, POPULATION_COUNTS_NPY) ||
                       output_in(outputs, POPULATION_SELECTION_NPY) || burn_in_ends_on_host(&spec->burn_in);
    const double records = output_in(outputs, POPULATION_TRAJECTORIES_NPY) ? (double)spec->record_count : 0;
    return (job_cost){
        .host_bytes =
            (lists + records) * spec->peak_mutations * (bytes_each + 24) + 12 * (double)spec->sampling.cells,
        /* Two lists of the mutations, each with room to spare. */
        .memory_bytes = 0x1p20 + 3 * spec->peak_mutations * bytes_each + 8 * (double)spec->sampling.cells,
        .seconds = {[BACKEND_CUDA] = draws / 5e11 + generations * 5e-7,
                    [BACKEND_CPU] = draws / 2e8 + generations * 1e-7},
    };
}

const job_kind POPULATION_KIND = {
    .name = "population",
    .summary = "Forward Wright-Fisher simulation of unlinked sites, with selection and demography",
    .examples = EXAMPLES,
    .params = PARAMS,
    .spec_size = sizeof(population_spec),
    .outputs = OUTPUTS,
    .resolve = population_resolve,
    .release = population_release,
    .plan_output = plan_output,
    .cost = cost,
};
