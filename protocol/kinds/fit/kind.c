/* The keys, result, files and costs of `fit`. */
#include "protocol/kinds/fit/resolve.h"

#define BOUND .min = -1e18, .max = 1e18, .takes_formula = true

/* For the estimate of time: a search's iterations, counting those with coarse spectra as a fraction. */
static const double ITERATIONS_AT_FULL_COST = 10;

static const char *const NO_VARIABLES[] = {NULL};
static const char *const UNCERTAINTIES[] = {"fisher", "godambe", NULL};

static const param RANGE_PARAMS[] = {
    {PARAM(range_object, min), BOUND, .required = true, .summary = "above 0 for a logarithmic scale"},
    {PARAM(range_object, max), BOUND, .required = true, .summary = "the upper bound"},
    {PARAM(range_object, start), BOUND, .summary = "where the first search begins; else the middle"},
    {0},
};

static const param RANGE_FORMS[] = {
    {PARAM(range_spec, pair), .min = 2, .max = 2, ITEMS(real_field, BOUND)},
    {PARAM(range_spec, object), .members = RANGE_PARAMS},
    {0},
};

static const param PARAMS[] = {
    {GROUP(fit_spec, expectation, EXPECTATION_PARAMS)},
    {PARAM(fit_spec, parameters), .required = true, .min = 1, .max = MAX_PARAMETERS, .max_is_capacity = true,
     ITEMS(range_spec, .one_of = RANGE_FORMS, .expected = "[min, max] or {\"min\", \"max\", \"start\"}"),
     .summary = "what to estimate: names for formulas to use, each with [min, max] or {min, max, start}"},
    {PARAM(fit_spec, starts), .min = 1, .max = MAX_STARTS, .default_json = "32",
     .summary = "independent searches, spread over the ranges"},
    {PARAM(fit_spec, bootstraps), .is_binary = true,
     .summary = "a .npy of 10 or more resampled spectra, for errors that allow for linked sites"},
    {PARAM(fit_spec, seed), .summary = "spreads the starts; drawn and recorded if absent"},
    {0},
};

static const param RESULT[] = {
    {"estimates", PARAM_MAP, ITEMS(real_field), .required = true, .summary = "by parameter"},
    {"standard_errors", PARAM_MAP, ITEMS(real_field, .nullable = true), .required = true,
     .summary = "by parameter; null with the warning unidentifiable"},
    {"uncertainty", PARAM_CHOICE, .choices = UNCERTAINTIES, .required = true,
     .summary = "godambe with bootstraps; else fisher, which takes sites to be unlinked"},
    {"agreeing", PARAM_INTEGER, .required = true,
     .summary = "the starts that ended within 0.1 of the best log-likelihood"},
    {"evaluations", PARAM_INTEGER, .required = true, .summary = "the spectra computed"},
    {"best", PARAM_GROUP, .members = EXPECTATION_RESULT},
    {0},
};

static const job_example EXAMPLES[] = {
    {"A change of size",
     "'data': '11 unfolded\\n0 16380 5791 3415 2506 2000 1667 1429 1250 1111 0', "
     "'constants': {'N': 10000}, 'parameters': {'N1': [100, 1e6], 'T': [10, 1e5]}, 'starts': 8, "
     "'demes': {'time_units': 'generations', 'demes': ["
     "{'name': 'only', 'epochs': [{'start_size': 'N', 'end_time': 'T'}, {'start_size': 'N1'}]}]}"},
    {0},
};

static const output_kind OUTPUTS[] = {
    [FIT_MODEL_YAML] = {"model.yaml", "application/yaml", "the fitted Demes model; usual with demes"},
    [FIT_SPECTRUM_FS] = {"spectrum.fs", "text/plain", "its spectrum, for dadi"},
    [FIT_STARTS_CSV] = {"starts.csv", "text/csv",
                        "each search's log_likelihood and parameters, the best first"},
    [FIT_PNG] = {"fit.png", "image/png", "data, model and residuals side by side"},
    {0},
};

static output_plan plan_output(const void *typed, int output)
{
    const fit_spec *const spec = typed;
    const diffusion_model *const model = &spec->expectation.model;
    const bool has_demes = model->keys->demes.origin != ABSENT;
    switch (output) {
    case FIT_MODEL_YAML:
        return (output_plan){.usual = has_demes,
                             .impossible = has_demes ? NULL : "there is no model in demes",
                             .bytes = 500.0 * (1 + model->demography.deme_count)};
    case FIT_SPECTRUM_FS:
        return (output_plan){.usual = true, .bytes = 200 + 24 * (double)model->sample.cells};
    case FIT_STARTS_CSV:
        return (output_plan){.usual = true,
                             .bytes = 24 * (double)(spec->starts.value + 1) * (spec->parameter_count + 1)};
    default:
        return (output_plan){.usual = true,
                             .bytes = 3e4 * model->sample.axis_count * model->sample.axis_count};
    }
}

static job_cost cost(const void *typed, output_set outputs)
{
    (void)outputs;
    const fit_spec *const spec = typed;
    const double parameters = spec->parameter_count;
    const double spectra =
        ITERATIONS_AT_FULL_COST * (double)spec->starts.value * fit_spectra_per_search(spec) +
        (parameters + 2) * (parameters + 2);
    job_cost total = expectation_cost(&spec->expectation, &spec->size, spec->spectra_at_once, spectra);

    /* The bootstraps are held three times over while they are projected. */
    const double cells = (spec->spectra_at_once + 1) * (double)spec->expectation.model.sample.cells +
                         3 * (double)(spec->replicates * spec->expectation.layout.header.cells);
    total.host_bytes += sizeof(double) * cells + 1100.0 * spec->spectra_at_once +
                        15e3 * spec->searches_at_once + 400 * (double)spec->starts.value;
    return total;
}

const job_kind FIT_KIND = {
    .name = "fit",
    .summary =
        "Estimates of a demographic model's parameters, with errors, from an observed frequency spectrum",
    .examples = EXAMPLES,
    .params = PARAMS,
    .spec_size = sizeof(fit_spec),
    .result = RESULT,
    .outputs = OUTPUTS,
    .formula_variables = NO_VARIABLES,
    .check = fit_check,
    .resolve = fit_resolve,
    .resolves_slowly = true,
    .check_files = fit_check_files,
    .release = fit_release,
    .plan_output = plan_output,
    .cost = cost,
};
