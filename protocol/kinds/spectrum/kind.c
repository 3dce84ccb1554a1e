/* The keys, result, files and costs of `spectrum`. */
#include "protocol/kinds/spectrum/spec.h"

static const char *const NO_VARIABLES[] = {NULL};

static const param PARAMS[] = {
    {GROUP(spectrum_spec, expected, EXPECTATION_PARAMS)},
    {0},
};

static const job_example EXAMPLES[] = {
    {"A gamma distribution of fitness effects",
     "'sites': 1e7, 'mutation_rate': 1e-8, 'size': 10000, 'sample': 40, "
     "'dfe': {'type': 'gamma', 'mean': -0.01, 'shape': 0.2}"},
    {"Two demes with migration",
     "'sites': 1e7, 'mutation_rate': 1e-8, 'sample': 20, 'demes': {'time_units': 'generations', 'demes': ["
     "{'name': 'origin', 'epochs': [{'start_size': 10000, 'end_time': 4000}]}, "
     "{'name': 'east', 'ancestors': ['origin'], 'epochs': [{'start_size': 18000}]}, "
     "{'name': 'west', 'ancestors': ['origin'], 'epochs': [{'start_size': 4000}]}], "
     "'migrations': [{'demes': ['east', 'west'], 'rate': 1e-4}]}"},
    {0},
};

static const output_kind OUTPUTS[] = {
    [SPECTRUM_FS] = {"spectrum.fs", "text/plain", "the spectrum, for dadi"},
    [SPECTRUM_PNG] = {"spectrum.png", "image/png", "a plot of it"},
    {0},
};

static bool resolve(job_spec *job, const job_inputs *inputs, failure *why)
{
    spectrum_spec *const spec = job->own;
    return expectation_resolve(&spec->expected, job, inputs, why) &&
           expectation_measure(&spec->expected, NULL, FIRST_LEVEL, &spec->size, why);
}

static bool check_files(const job_spec *job, const job_inputs *inputs, failure *why)
{
    const spectrum_spec *const spec = job->own;
    return expectation_check_files(&spec->expected, inputs, why);
}

static void release(void *typed)
{
    spectrum_spec *const spec = typed;
    expectation_release(&spec->expected);
}

static output_plan plan_output(const void *typed, int output)
{
    const spectrum_spec *const spec = typed;
    const double cells = (double)spec->expected.model.sample.cells;
    return (output_plan){.usual = true, .bytes = output == SPECTRUM_FS ? 200 + 26 * cells : 200e3};
}

static job_cost cost(const void *typed, output_set outputs)
{
    (void)outputs;
    const spectrum_spec *const spec = typed;
    return expectation_cost(&spec->expected, &spec->size, 1, 1);
}

const job_kind SPECTRUM_KIND = {
    .name = "spectrum",
    .summary = "The expected site-frequency spectrum of up to five demes, with selection and without noise",
    .examples = EXAMPLES,
    .params = PARAMS,
    .spec_size = sizeof(spectrum_spec),
    .result = EXPECTATION_RESULT,
    .outputs = OUTPUTS,
    .formula_variables = NO_VARIABLES,
    .resolve = resolve,
    .resolves_slowly = true,
    .check_files = check_files,
    .release = release,
    .plan_output = plan_output,
    .cost = cost,
};
