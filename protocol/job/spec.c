#include "protocol/job/spec.h"

#include "protocol/base/memory.h"
#include "protocol/base/text.h"
#include "protocol/formula/constants.h"
#include "protocol/job/param_scalar.h"

#include <stdlib.h>
#include <string.h>

const param COMMON_PARAMS[] = {
    {PARAM(job_spec, name), .max = 200, .summary = "a label for the job"},
    {PARAM(job_spec, backend), .choices = BACKEND_NAMES, .default_json = "\"auto\"",
     .summary = "where it runs; auto takes a GPU where there is one"},
    {PARAM(job_spec, priority), .min = MIN_PRIORITY, .max = MAX_PRIORITY, .max_is_capacity = true,
     .default_json = "0", .summary = "higher goes first among one user's jobs"},
    {PARAM(job_spec, timeout), .excludes_min = true, .max = 1e12, .max_is_capacity = true,
     .summary = "seconds of run time, after which the job fails"},
    {PARAM(job_spec, exclusive), .default_json = "false",
     .summary = "have the device to itself, for a clean timing"},
    {PARAM(job_spec, files), ITEMS(text_field), .expected = "a list of strings",
     .default_json = "[\"default\"]",
     .summary = "the output files to write; \"default\" stands for the usual ones"},
    {0},
};

static const param CONSTANTS_PARAMS[] = {
    {PARAM(job_spec, constants), ITEMS(formula_field), .max = FORMULA_MAX_CONSTANTS, .max_is_capacity = true,
     .summary = "named numbers that every formula may use; one may be a formula in the others"},
    {0},
};

const param *constants_params(const job_kind *kind)
{
    static const param NONE[] = {{0}};
    return kind->formula_variables != NULL ? CONSTANTS_PARAMS : NONE;
}

static const job_kind *read_kind(const job_kind *const *kinds, const json_t *document, failure *why)
{
    const char *const name = json_string_value(json_object_get(document, "kind"));
    const job_kind *const kind = name != NULL ? kind_find(kinds, name) : NULL;
    if (name == NULL) {
        fail(why, FAIL_INVALID, "kind", "a spec needs a kind: %s", kind_names(kinds).text);
    } else if (kind == NULL) {
        fail(why, FAIL_INVALID, "kind", "kind must be %s, not \"%.60s\"", kind_names(kinds).text, name);
    }
    return kind;
}

static bool check_key(const job_kind *kind, const char *key, const json_t *value, failure *why)
{
    if (strcmp(key, "kind") == 0 || params_find(kind->params, key, NULL) != NULL ||
        params_find(COMMON_PARAMS, key, NULL) != NULL) {
        return true;
    }
    if (strcmp(key, CONSTANTS_PARAMS->key) == 0) {
        return kind->formula_variables != NULL || json_is_null(value) ||
               fail(why, FAIL_INVALID, key,
                    "constants does not apply to %s, which has no formulas; leave it out", kind->name);
    }
    if (strcmp(key, "sweep") == 0 || strcmp(key, "sweep_seed") == 0 || strcmp(key, "replicates") == 0) {
        return json_is_null(value) ||
               fail(why, FAIL_INVALID, key, "%s applies only to a sweep, which the daemon runs", key);
    }
    text_guess guess = {.typed = key};
    params_guess_key(kind->params, &guess);
    params_guess_key(COMMON_PARAMS, &guess);
    params_guess_key(constants_params(kind), &guess);
    text_guess_consider(&guess, "sweep");
    text_guess_consider(&guess, "replicates");
    return fail(why, FAIL_INVALID, key, "%s has no key \"%.60s\"; did you mean \"%s\"?", kind->name, key,
                guess.nearest);
}

/* Constants may name them, so their names are needed before the kind's table is read. */
static bool name_parameters(job_spec *spec, failure *why)
{
    static const char KEY[] = "parameters";
    json_t *const object = json_object_get(spec->document, KEY);
    return object == NULL || spec->kind->formula_variables == NULL ||
           formula_parameters_name(object, spec->kind->formula_variables, &spec->parameters, why) ||
           blame_within(why, KEY);
}

static bool read_constants(job_spec *spec, failure *why)
{
    const job_kind *const kind = spec->kind;
    if (!params_read(constants_params(kind), kind->name, spec->document, spec, &spec->storage, why) ||
        !name_parameters(spec, why)) {
        return false;
    }
    return spec->constants.origin == ABSENT ||
           formula_constants_resolve(spec->constants.json, kind->formula_variables, &spec->parameters,
                                     &spec->storage.constants, why) ||
           blame_within(why, CONSTANTS_PARAMS->key);
}

bool spec_read_among(job_spec *spec, const job_kind *const *kinds, const json_t *document, failure *why)
{
    *spec = (job_spec){.document = json_copy((json_t *)document)};
    spec->kind = read_kind(kinds, spec->document, why);
    if (spec->kind == NULL) {
        return false;
    }
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (spec->document, key, value) {
        if (!check_key(spec->kind, key, value, why)) {
            return false;
        }
    }
    const job_kind *const kind = spec->kind;
    spec->own = must_allocate(kind->spec_size);
    if (!params_read(COMMON_PARAMS, kind->name, spec->document, spec, &spec->storage, why) ||
        !read_constants(spec, why) ||
        !params_read(kind->params, kind->name, spec->document, spec->own, &spec->storage, why)) {
        return false;
    }
    spec->inputs = spec->storage.inputs;
    return output_check_names(&spec->files, kind->name, kind->outputs, why) &&
           (kind->check == NULL || kind->check(spec, why));
}

static bool choose_outputs(job_spec *spec, failure *why)
{
    const bool wants_usual = output_is_listed(&spec->files, USUAL_OUTPUTS);
    for (int output = 0; spec->kind->outputs[output].name != NULL; output++) {
        const char *const name = spec->kind->outputs[output].name;
        const output_plan plan = spec->kind->plan_output(spec->own, output);
        const bool named = output_is_listed(&spec->files, name);
        if (named && plan.impossible != NULL) {
            return fail(why, FAIL_INVALID, "files", "%s cannot be written: %s", name, plan.impossible);
        }
        if (named || (wants_usual && plan.usual && !plan.too_big_to_be_usual)) {
            spec->outputs |= 1U << output;
            spec->output_bytes += plan.bytes;
        } else if (wants_usual && plan.usual) {
            spec->skipped |= 1U << output;
        }
    }
    return true;
}

/* Only after a refusal, since a file's text may look like a name too: "o.oo" is a pattern of life. */
static void explain_file_names(const job_spec *spec, failure *why)
{
    for (int i = 0; i < spec->inputs.count; i++) {
        const file_field *const file = spec->inputs.named[i].file;
        if (why->code == FAIL_INVALID && strcmp(file->key, why->field) == 0) {
            param_explain_file_name(file->key, file->text, why);
        }
    }
}

bool spec_resolve(job_spec *spec, const job_inputs *inputs, failure *why)
{
    if (!spec->kind->resolve(spec, inputs, why)) {
        explain_file_names(spec, why);
        return false;
    }
    if (!choose_outputs(spec, why)) {
        return false;
    }
    spec->cost = spec->kind->cost(spec->own, spec->outputs);
    return true;
}

bool spec_check_files(const job_spec *spec, const job_inputs *inputs, failure *why)
{
    return spec->kind->check_files == NULL || spec->kind->check_files(spec, inputs, why);
}

json_t *spec_to_json(const job_spec *spec)
{
    json_t *const object = json_pack("{s:s}", "kind", spec->kind->name);
    params_write(constants_params(spec->kind), spec, object);
    params_write(spec->kind->params, spec->own, object);
    params_write(COMMON_PARAMS, spec, object);
    return object;
}

static seed_field *seed_of(const job_spec *spec)
{
    size_t offset = 0;
    return params_find(spec->kind->params, "seed", &offset) != NULL
               ? (seed_field *)((char *)spec->own + offset)
               : NULL;
}

void spec_offer_seed(job_spec *spec, seed_field seed)
{
    if (seed_of(spec) != NULL && seed_of(spec)->origin == ABSENT) {
        *seed_of(spec) = seed;
    }
}

bool spec_copy_seed(const job_spec *spec, json_t *other)
{
    if (seed_of(spec) == NULL || seed_of(spec)->origin == ABSENT || json_object_get(other, "seed") == NULL) {
        return false;
    }
    static const param ONLY_SEED[] = {{"seed", PARAM_SEED, .offset = 0}, {0}};
    params_write(ONLY_SEED, seed_of(spec), other);
    return true;
}

void spec_free(job_spec *spec)
{
    if (spec->own != NULL && spec->kind->release != NULL) {
        spec->kind->release(spec->own);
    }
    param_storage_free(&spec->storage);
    formula_parameters_free(&spec->parameters);
    free(spec->own);
    json_decref(spec->document);
    *spec = (job_spec){0};
}

bool spec_resolves_at_once(const job_spec *spec)
{
    return spec->inputs.count == 0 && (spec->kind == NULL || !spec->kind->resolves_slowly);
}
