#include "protocol/genetics/diffusion_model.h"

#include "protocol/base/memory.h"
#include "protocol/formats/demes/write.h"
#include "protocol/formula/constants.h"
#include "protocol/genetics/quantity.h"

#include <inttypes.h>
#include <stdlib.h>

/* The variables of `dominance` are those of a point, and then s. */
enum {
    MAX_VARIABLES = FORMULA_MAX_PARAMETERS + FORMULA_MAX_CONSTANTS + 1
};

static const value_range SIZE = {.max = 1e15, .excludes_min = true, .max_is_capacity = true};
static const value_range SITES = {.max = 1e18, .excludes_min = true, .max_is_capacity = true};
static const value_range SHARE = {.max = 1};

#define BY_DEME                                \
    .takes_single = true, .format = "formula", \
    ITEMS(formula_field, .expected = "a number, a formula, or an object of those by deme")

const param DIFFUSION_PARAMS[] = {
    {PARAM(diffusion_keys, demes), .takes_object = true,
     .summary = "a Demes model with one root, as a file or an object; its numbers may be formulas"},
    {PARAM(diffusion_keys, size), .summary = "in place of demes: N of one deme at equilibrium"},
    {PARAM(diffusion_keys, sample), SAMPLE_ROW,
     .summary = "chromosomes to sample: a number, or an object by deme of numbers or of {n, time}"},
    {PARAM(diffusion_keys, sites), .summary = "L, the number of sites"},
    {PARAM(diffusion_keys, mutation_rate), .summary = "per site per generation"},
    {PARAM(diffusion_keys, selection), BY_DEME, .default_json = "0",
     .summary = "s, with fitnesses 1 : 1+hs : 1+s. Like dominance and inbreeding, one value or an object by "
                "deme"},
    {PARAM(diffusion_keys, dfe), DFE_ROW},
    {PARAM(diffusion_keys, dominance), BY_DEME, .default_json = "0.5",
     .summary = "h; with a dfe, it may be a formula in s"},
    {PARAM(diffusion_keys, inbreeding), BY_DEME,
     .summary = "F, from 0 to 1; else 0, or as the model's selfing_rate gives"},
    {PARAM(diffusion_keys, misidentification), .default_json = "0",
     .summary = "the share of sites whose ancestral allele is mistaken"},
    {0},
};

static bool read_demography(diffusion_model *model, diffusion_keys *keys, const job_spec *job,
                            const job_inputs *inputs, failure *why)
{
    if (keys->demes.origin == ABSENT && keys->size.origin == ABSENT) {
        return fail(why, FAIL_INVALID, "demes", "%s needs a model in demes, or a size", job->kind->name);
    }
    if ((keys->demes.origin != ABSENT && !param_drop(&keys->size.origin, "size", "beside demes", why)) ||
        !quantity_parse(&keys->size, demography_scope(job), SIZE, why) ||
        !demography_read(job, &keys->demes, inputs, &model->demography, why)) {
        return false;
    }
    const deme_template *const demes = model->demography.demes;
    for (int deme = 1; deme < model->demography.deme_count; deme++) {
        if (demes[deme].ancestor_count == 0) {
            return fail(
                why, FAIL_UNSUPPORTED, "demes",
                "neither %.60s nor %.60s has an ancestor; %s needs one root, so give them one in common",
                demes[0].name, demes[deme].name, job->kind->name);
        }
    }
    return true;
}

static bool read_sample(diffusion_model *model, formula_scope scope, failure *why)
{
    if (model->keys->sample.origin == ABSENT) {
        return true;
    }
    bool lasts[DEMES_MAX_DEMES];
    for (int deme = 0; deme < model->demography.deme_count; deme++) {
        lasts[deme] = demes_template_lasts(&model->demography, deme);
    }
    if (!sample_read(&model->sample, &model->keys->sample, &model->demography, lasts, scope, why)) {
        return false;
    }
    for (int i = 0; i < model->sample.axis_count; i++) {
        const sample_axis *const axis = &model->sample.axes[i];
        if (axis->takes_all) {
            return fail(why, FAIL_INVALID, "sample",
                        "a sample of \"all\" is for population; give a number of chromosomes");
        }
        if (axis->chromosomes > DIFFUSION_MAX_CHROMOSOMES) {
            return fail(why, FAIL_TOO_LARGE, "sample",
                        "at most %d chromosomes may be sampled from a deme, not %" PRId64,
                        DIFFUSION_MAX_CHROMOSOMES, axis->chromosomes);
        }
    }
    return true;
}

static bool read_rate(diffusion_model *model, diffusion_keys *keys, formula_scope scope, failure *why)
{
    model->has_rate = keys->sites.origin != ABSENT;
    if (model->has_rate != (keys->mutation_rate.origin != ABSENT)) {
        return fail(why, FAIL_INVALID, model->has_rate ? "mutation_rate" : "sites",
                    "sites and mutation_rate go together; give both");
    }
    return quantity_parse(&keys->sites, scope, SITES, why) &&
           quantity_parse(&keys->mutation_rate, scope, SHARE, why);
}

static bool read_curve(diffusion_model *model, curve *resolved, curve_id id, const map_field *given,
                       formula_scope scope, failure *why)
{
    formula_field *const formulas = given->items;
    for (size_t i = 0; i < given->count; i++) {
        if (!formula_field_parse(&formulas[i], scope, why)) {
            return false;
        }
        model->used_over_dfe |= formula_parameters_used(model->parameters, &formulas[i].program);
    }
    return curve_resolve(resolved, id, given, &model->demography, why);
}

static bool read_dominance(diffusion_model *model, formula_scope scope, failure *why)
{
    const int length = formula_point_length(model->parameters);
    const char *variables[MAX_VARIABLES + 1] = {NULL};
    for (int i = 0; i < length; i++) {
        variables[i] = scope.variables[i];
    }
    const bool has_dfe = model->keys->dfe.origin != ABSENT;
    variables[length] = has_dfe ? "s" : NULL;
    scope.variables = variables;
    return read_curve(model, &model->dominance, CURVE_DOMINANCE, &model->keys->dominance, scope, why) &&
           (!has_dfe || curve_check_dominance_in_s(&model->keys->dominance, length, why));
}

static bool read_selection(diffusion_model *model, diffusion_keys *keys, formula_scope scope, failure *why)
{
    return (keys->dfe.origin == ABSENT ||
            param_drop(&keys->selection.origin, "selection", "beside a dfe", why)) &&
           dfe_parse(&keys->dfe, scope, why) &&
           read_curve(model, &model->selection, CURVE_SELECTION, &keys->selection, scope, why) &&
           read_curve(model, &model->inbreeding, CURVE_INBREEDING, &keys->inbreeding, scope, why) &&
           read_dominance(model, scope, why);
}

/* Adds to those of the curves. */
static void find_used_parameters(diffusion_model *model)
{
    const diffusion_keys *const keys = model->keys;
    const formula_parameters *const parameters = model->parameters;
    model->used_over_dfe |= formula_parameters_used(parameters, &keys->size.program);
    for (int i = 0; i < model->demography.formula_count; i++) {
        model->used_over_dfe |= formula_parameters_used(parameters, &model->demography.formulas[i].program);
    }
    for (int axis = 0; axis < model->sample.axis_count; axis++) {
        const formula_field *const time = model->sample.axes[axis].time;
        model->used_over_dfe |= time != NULL ? formula_parameters_used(parameters, &time->program) : 0;
    }
    model->used = model->used_over_dfe | dfe_parameters(&keys->dfe, parameters) |
                  formula_parameters_used(parameters, &keys->sites.program) |
                  formula_parameters_used(parameters, &keys->mutation_rate.program) |
                  formula_parameters_used(parameters, &keys->misidentification.program);
}

bool diffusion_model_read(diffusion_model *model, diffusion_keys *keys, const job_spec *job,
                          const job_inputs *inputs, failure *why)
{
    model->keys = keys;
    model->parameters = &job->parameters;
    const formula_scope scope = demography_scope(job);
    if (!read_demography(model, keys, job, inputs, why) || !read_sample(model, scope, why) ||
        !read_rate(model, keys, scope, why) || !read_selection(model, keys, scope, why) ||
        !quantity_parse(&keys->misidentification, scope, SHARE, why)) {
        return false;
    }
    find_used_parameters(model);
    return true;
}

void diffusion_model_free(diffusion_model *model)
{
    curve_free(&model->selection);
    curve_free(&model->dominance);
    curve_free(&model->inbreeding);
    demes_template_free(&model->demography);
}

/* --- At a point --- */

static double in_generations(double time, void *graph)
{
    return time / ((const demes_model *)graph)->generation_time;
}

static bool find_history(const diffusion_model *model, diffusion_instance *instance, failure *why)
{
    demes_model *const graph = &instance->graph;
    if (!demography_at(&model->demography, instance->point, graph, why) ||
        !sample_times(&model->sample, graph, instance->point, instance->sample_times, why)) {
        return false;
    }
    demes_convert_times(graph, in_generations, graph);
    for (int axis = 0; axis < model->sample.axis_count; axis++) {
        instance->sample_times[axis] = in_generations(instance->sample_times[axis], graph);
    }
    demes_epoch *const first = graph->demes[0].epochs;
    const bool has_size =
        quantity_evaluate(&model->keys->size, instance->point, SIZE, &first->start_size, why);
    first->end_size = first->start_size;
    return has_size;
}

static bool dominance_varies(const diffusion_model *model, int deme)
{
    const formula *const given = curve_formula(&model->dominance, deme);
    return given != NULL && formula_uses(given, formula_point_length(model->parameters));
}

static bool find_selection(const diffusion_model *model, diffusion_instance *instance, failure *why)
{
    const double *const point = instance->point;
    instance->demes = must_allocate((size_t)instance->graph.deme_count * sizeof *instance->demes);
    for (int deme = 0; deme < instance->graph.deme_count; deme++) {
        diffusion_deme *const found = &instance->demes[deme];
        const bool varies = dominance_varies(model, deme);
        *found = (diffusion_deme){.dominance = varies ? NAN : 0.5, .inbreeding = NAN};
        if (!curve_evaluate(&model->selection, CURVE_SELECTION, deme, point, &found->selection, why) ||
            !curve_evaluate(&model->inbreeding, CURVE_INBREEDING, deme, point, &found->inbreeding, why) ||
            (!varies &&
             !curve_evaluate(&model->dominance, CURVE_DOMINANCE, deme, point, &found->dominance, why))) {
            return false;
        }
    }
    return dfe_at(&model->keys->dfe, point, &instance->effects, why);
}

static bool find_rate(const diffusion_model *model, diffusion_instance *instance, failure *why)
{
    double sites = NAN;
    double rate = NAN;
    const bool found = quantity_evaluate(&model->keys->sites, instance->point, SITES, &sites, why) &&
                       quantity_evaluate(&model->keys->mutation_rate, instance->point, SHARE, &rate, why);
    instance->mutations = sites * rate;
    return found;
}

bool diffusion_instantiate(const diffusion_model *model, const double *values, diffusion_instance *instance,
                           failure *why)
{
    const size_t length = (size_t)formula_point_length(model->parameters);
    *instance = (diffusion_instance){.point = must_allocate(length * sizeof(double))};
    return formula_point_fill(model->parameters, values, instance->point, why) &&
           find_history(model, instance, why) && find_selection(model, instance, why) &&
           find_rate(model, instance, why) &&
           quantity_evaluate(&model->keys->misidentification, instance->point, SHARE,
                             &instance->misidentification, why);
}

void diffusion_instance_free(diffusion_instance *instance)
{
    demes_free(&instance->graph);
    dfe_free(&instance->effects);
    free(instance->demes);
    free(instance->point);
    *instance = (diffusion_instance){0};
}

double diffusion_inbreeding(const diffusion_instance *instance, int deme, const demes_epoch *epoch)
{
    const double given = instance->demes[deme].inbreeding;
    return isnan(given) ? inbreeding_by_selfing(epoch) : given;
}

bool diffusion_dominance(const diffusion_model *model, const diffusion_instance *instance, int deme,
                         double selection, double *dominance, failure *why)
{
    *dominance = instance->demes[deme].dominance;
    if (!isnan(*dominance)) {
        return true;
    }
    const size_t length = (size_t)formula_point_length(model->parameters);
    double variables[MAX_VARIABLES];
    memcpy(variables, instance->point, length * sizeof *variables);
    variables[length] = selection;
    return curve_evaluate(&model->dominance, CURVE_DOMINANCE, deme, variables, dominance, why) ||
           fail(why, why->code, "dominance", "at s = %g, %s", selection, why->detail);
}

char *diffusion_demes_yaml(const diffusion_model *model, const diffusion_instance *instance)
{
    return demes_write(&model->demography, instance->point);
}
