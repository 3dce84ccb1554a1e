#include "protocol/job/spec.h"

#include "protocol/base/json_text.h"
#include "protocol/base/memory.h"
#include "protocol/base/text.h"
#include "protocol/formula/constants.h"

#include <stdlib.h>
#include <string.h>

static const double SMALL_SECONDS = 0.002;
static const char USUAL_FILES[] = "default";

static const param COMMON_PARAMS[] = {
    {PARAM(job_spec, name), .max = 200, .summary = "a label for the job"},
    {PARAM(job_spec, backend), .choices = BACKEND_NAMES, .default_json = "\"auto\"",
     .summary = "where it runs; auto takes a GPU where there is one"},
    {PARAM(job_spec, priority), .min = MIN_PRIORITY, .max = MAX_PRIORITY, .max_is_capacity = true,
     .default_json = "0", .summary = "higher goes first among one user's jobs"},
    {PARAM(job_spec, timeout), .min = 0, .excludes_min = true, .max = 1000000000000, .max_is_capacity = true,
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

/* Only described here; sweep.c reads them. */
static const param SWEEP_PARAMS[] = {
    {"sweep", PARAM_MAP, ITEMS(json_field),
     .summary = "for each key, a list of values or {from, to, step}: a child job for every combination"},
    {"sweep_seed", PARAM_SEED,
     .summary = "from which a sweep's children derive their seeds; drawn and recorded if absent"},
    {0},
};

/* The table of the key `constants`, which is empty for a kind without formulas. */
static const param *constants_params(const job_kind *kind)
{
    static const param NONE[] = {{0}};
    return kind->formula_variables != NULL ? CONSTANTS_PARAMS : NONE;
}

static const job_kind *read_kind(const json_t *document, failure *why)
{
    const char *const name = json_string_value(json_object_get(document, "kind"));
    const job_kind *const kind = name != NULL ? kind_named(name) : NULL;
    if (name == NULL) {
        fail(why, FAIL_INVALID, "kind", "a spec needs a kind: %s", phrase_of_kinds().text);
    } else if (kind == NULL) {
        fail(why, FAIL_INVALID, "kind", "kind must be %s, not \"%.60s\"", phrase_of_kinds().text, name);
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
    if (strcmp(key, "sweep") == 0 || strcmp(key, "sweep_seed") == 0) {
        return json_is_null(value) ||
               fail(why, FAIL_INVALID, key, "%s applies only to a sweep, which the daemon runs", key);
    }
    text_guess guess = {.typed = key};
    params_guess_key(kind->params, &guess);
    params_guess_key(COMMON_PARAMS, &guess);
    params_guess_key(constants_params(kind), &guess);
    text_guess_consider(&guess, "sweep");
    return fail(why, FAIL_INVALID, key, "%s has no key \"%.60s\"; did you mean \"%s\"?", kind->name, key,
                guess.nearest);
}

static bool check_file_names(const job_spec *spec, failure *why)
{
    const text_field *const asked = spec->files.items;
    for (size_t i = 0; i < spec->files.count; i++) {
        const char *const name = asked[i].value;
        if (strcmp(name, USUAL_FILES) == 0 || kind_output(spec->kind, name) >= 0) {
            continue;
        }
        const char *names[MAX_OUTPUTS + 2] = {USUAL_FILES};
        for (size_t k = 0; spec->kind->outputs[k].name != NULL; k++) {
            names[k + 1] = spec->kind->outputs[k].name;
        }
        return fail(why, FAIL_INVALID, "files", "%s writes no \"%.60s\"; ask for %s", spec->kind->name, name,
                    phrase_of_choices(names).text);
    }
    return true;
}

static bool read_constants(job_spec *spec, failure *why)
{
    const job_kind *const kind = spec->kind;
    if (!params_read(constants_params(kind), kind->name, spec->document, spec, &spec->storage, why)) {
        return false;
    }
    return spec->constants.origin == ABSENT ||
           formula_constants_resolve(spec->constants.json, kind->formula_variables, &spec->storage.constants,
                                     why) ||
           blame_within(why, CONSTANTS_PARAMS->key);
}

bool spec_read(job_spec *spec, const json_t *document, failure *why)
{
    *spec = (job_spec){.document = json_copy((json_t *)document)};
    spec->kind = read_kind(spec->document, why);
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
    return check_file_names(spec, why) && (kind->check == NULL || kind->check(spec, why));
}

static bool asks_for(const job_spec *spec, const char *name)
{
    const text_field *const asked = spec->files.items;
    for (size_t i = 0; i < spec->files.count; i++) {
        if (strcmp(asked[i].value, name) == 0) {
            return true;
        }
    }
    return false;
}

static bool choose_outputs(job_spec *spec, failure *why)
{
    const bool wants_usual = asks_for(spec, USUAL_FILES);
    for (int output = 0; spec->kind->outputs[output].name != NULL; output++) {
        const char *const name = spec->kind->outputs[output].name;
        const output_plan plan = spec->kind->plan_output(spec->own, output);
        const bool named = asks_for(spec, name);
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

bool spec_resolve(job_spec *spec, const job_inputs *inputs, failure *why)
{
    if (!spec->kind->resolve(spec, inputs, why) || !choose_outputs(spec, why)) {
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

json_t *spec_get_dotted(const json_t *document, const char *dotted_key)
{
    const char *key = dotted_key;
    for (size_t length = strcspn(key, "."); key[length] != '\0'; length = strcspn(key, ".")) {
        document = json_object_getn(document, key, length);
        key += length + 1;
    }
    return json_object_get(document, key);
}

void spec_set_dotted(json_t *document, const char *dotted_key, json_t *value)
{
    const char *key = dotted_key;
    for (size_t length = strcspn(key, "."); key[length] != '\0'; length = strcspn(key, ".")) {
        json_t *const shared = json_object_getn(document, key, length);
        json_t *const own = json_is_object(shared) ? json_copy(shared) : json_object();
        json_object_setn_new(document, key, length, own);
        document = own;
        key += length + 1;
    }
    json_object_set_new(document, key, value);
}

void spec_free(job_spec *spec)
{
    if (spec->own != NULL && spec->kind->release != NULL) {
        spec->kind->release(spec->own);
    }
    param_storage_free(&spec->storage);
    free(spec->own);
    json_decref(spec->document);
    *spec = (job_spec){0};
}

bool spec_resolves_at_once(const job_spec *spec)
{
    return spec->inputs.count == 0 && (spec->kind == NULL || !spec->kind->resolves_slowly);
}

bool cost_is_small(const job_cost *cost, backend device)
{
    return cost->seconds[device] <= SMALL_SECONDS;
}

static json_t *describe_examples(const job_kind *kind)
{
    json_t *const examples = json_array();
    for (const job_example *example = kind->examples; example->title != NULL; example++) {
        char *const text = must_format("{'kind': '%s', %s}", kind->name, example->members);
        text_replace_all(text, '\'', '"');
        json_array_append_new(
            examples, json_pack("{s:s, s:o}", "title", example->title, "spec", json_loads(text, 0, NULL)));
        free(text);
    }
    return examples;
}

static json_t *with_dialect(json_t *schema)
{
    json_object_set_new(schema, "$schema", json_string("https://json-schema.org/draft/2020-12/schema"));
    return schema;
}

static json_t *spec_schema(const job_kind *kind)
{
    const param all[] = {{"kind", PARAM_JSON, .required = true},
                         {"own", PARAM_GROUP, .members = kind->params},
                         {"constants", PARAM_GROUP, .members = constants_params(kind)},
                         {"common", PARAM_GROUP, .members = COMMON_PARAMS},
                         {"sweep", PARAM_GROUP, .members = SWEEP_PARAMS},
                         {0}};
    json_t *const schema = params_schema(all);
    json_t *const properties = json_object_get(schema, "properties");
    json_object_set_new(properties, "kind", json_pack("{s:s}", "const", kind->name));

    /* A sweep may supply any other required key, so only its description says that it is one. */
    json_t *const required = json_object_get(schema, "required");
    while (json_array_size(required) > 1) {
        json_t *const property = json_object_get(properties, json_string_value(json_array_get(required, 1)));
        json_object_set_new(property, "description",
                            json_sprintf("%s; required", json_string_at(property, "description")));
        json_array_remove(required, 1);
    }
    return with_dialect(schema);
}

static json_t *describe_kind(const job_kind *kind)
{
    json_t *const files = json_array();
    for (const output_kind *file = kind->outputs; file->name != NULL; file++) {
        json_array_append_new(files, json_pack("{s:s, s:s, s:s}", "name", file->name, "media_type",
                                               file->media_type, "description", file->summary));
    }
    json_t *const examples = describe_examples(kind);
    return json_pack("{s:s, s:s, s:o, s:o, s:o, s:O, s:o}", "kind", kind->name, "description", kind->summary,
                     "schema", spec_schema(kind), "result", with_dialect(params_schema(kind->result)),
                     "files", files, "example", json_object_get(json_array_get(examples, 0), "spec"),
                     "examples", examples);
}

json_t *spec_describe_kinds(void)
{
    json_t *const kinds = json_array();
    for (const job_kind *const *kind = KINDS; *kind != NULL; kind++) {
        json_array_append_new(kinds, describe_kind(*kind));
    }
    return json_pack("{s:o}", "kinds", kinds);
}
