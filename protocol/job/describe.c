#include "protocol/job/describe.h"

#include "protocol/base/json_text.h"
#include "protocol/base/memory.h"
#include "protocol/job/spec.h"
#include "protocol/job/sweep.h"

#include <stdlib.h>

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
                         {"replicates", PARAM_GROUP, .members = sweep_replicates_params(kind)},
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

json_t *describe_kinds(const job_kind *const *list)
{
    json_t *const kinds = json_array();
    for (const job_kind *const *kind = list; *kind != NULL; kind++) {
        json_array_append_new(kinds, describe_kind(*kind));
    }
    return json_pack("{s:o}", "kinds", kinds);
}
