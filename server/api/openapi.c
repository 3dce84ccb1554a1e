#include "server/api/openapi.h"

#include "protocol/base/json_text.h"
#include "protocol/base/memory.h"
#include "protocol/formats/yaml_text.h"
#include "protocol/job/describe.h"
#include "protocol/kinds/kinds.h"
#include "server/api/handlers.h"
#include "server/base/assets.h"
#include "server/http/reply.h"

#include <assert.h>
#include <stdlib.h>

/* Adds a schema as KIND_SUFFIX, and a reference to it to `alternatives`. */
static void add_schema(json_t *schemas, json_t *alternatives, const json_t *kind, const char *suffix,
                       json_t *schema)
{
    char *const name = must_format("%s_%s", json_string_at(kind, "kind"), suffix);
    json_object_del(schema, "$schema");
    json_object_set(schemas, name, schema);
    json_array_append_new(alternatives, json_pack("{s:s+}", "$ref", "#/components/schemas/", name));
    free(name);
}

static void add_kind(json_t *schemas, const json_t *kind)
{
    json_t *const spec = json_object_get(kind, "schema");
    json_object_update_new(spec,
                           json_pack("{s:O, s:[O]}", "description", json_object_get(kind, "description"),
                                     "examples", json_object_get(kind, "example")));
    add_schema(schemas, json_object_get(json_object_get(schemas, "Spec"), "oneOf"), kind, "spec", spec);
    add_schema(schemas, json_object_get(json_object_get(schemas, "Result"), "anyOf"), kind, "result",
               json_object_get(kind, "result"));
    json_array_append(json_object_get(json_object_get(schemas, "KindName"), "enum"),
                      json_object_get(kind, "kind"));
}

json_t *openapi_document(void)
{
    const source_location outline = {(const char *)OPENAPI_ASSETS->bytes, .length = OPENAPI_ASSETS->length};
    json_t *const document = yaml_text_read(&outline, &(failure){0});
    assert(document != NULL);
    json_object_set_new(json_object_get(document, "info"), "version", json_string(GPUSIM_VERSION));

    json_t *const described = describe_kinds(KINDS);
    const json_t *const kinds = json_object_get(described, "kinds");
    for (size_t i = 0; i < json_array_size(kinds); i++) {
        add_kind(json_object_get(json_object_get(document, "components"), "schemas"),
                 json_array_get(kinds, i));
    }
    json_decref(described);
    return document;
}

/* Anyone may ask, so it is made only once. */
void handle_openapi(request *self)
{
    if (self->api->openapi == NULL) {
        json_t *const document = openapi_document();
        self->api->openapi = json_write(document);
        json_decref(document);
    }
    reply_text(self, MHD_HTTP_OK, must_copy(self->api->openapi));
}
