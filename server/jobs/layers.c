#include "server/jobs/layers.h"

#include "protocol/base/json_text.h"
#include "protocol/base/memory.h"

#include <string.h>

/* Lists the keys that were left to the spec. No spec has a key of this name. */
#define IN_SPEC "$in_spec"

json_t *layer_above(const json_t *base, const json_t *whole)
{
    json_t *const layer = json_object();
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach ((json_t *)whole, key, value) {
        if (!json_equal(value, json_object_get(base, key))) {
            json_object_set_nocheck(layer, key, value);
        }
    }
    return layer;
}

json_t *layer_apply(const json_t *base, const json_t *layer)
{
    json_t *const whole = json_is_object(base) ? json_copy((json_t *)base) : json_object();
    json_object_update(whole, (json_t *)layer);
    return whole;
}

void layer_leave_to_spec(json_t *submitted, const char *key, const json_t *spec)
{
    const json_t *const value = json_object_get(submitted, key);
    if (value == NULL || json_is_null(value) || value != json_object_get(spec, key)) {
        return;
    }
    if (json_object_get(submitted, IN_SPEC) == NULL) {
        json_object_set_new(submitted, IN_SPEC, json_array());
    }
    json_array_append_new(json_object_get(submitted, IN_SPEC), json_string(key));
    json_object_set_new(submitted, key, json_null()); /* which keeps its place among the keys */
}

json_t *layer_parse_above(const json_t *base, const char *text)
{
    json_t *const layer = json_loads(text, 0, NULL);
    json_t *const whole = layer_apply(base, layer);
    json_decref(layer);
    return whole;
}

static char *submitted_text(const json_t *base, const char *layer, const json_t *spec)
{
    json_t *const submitted = layer_parse_above(base, layer);
    const json_t *const keys = json_object_get(submitted, IN_SPEC);
    for (size_t i = 0; i < json_array_size(keys); i++) {
        const char *const key = json_string_value(json_array_get(keys, i));
        json_object_set(submitted, key, json_object_get(spec, key));
    }
    json_object_del(submitted, IN_SPEC);
    char *const text = json_write(submitted);
    json_decref(submitted);
    return text;
}

spec_texts layers_to_text(stored_layers stored)
{
    const char *const submitted = stored.submitted != NULL ? stored.submitted : "null";
    if (stored.base == NULL && strstr(submitted, IN_SPEC) == NULL) {
        return (spec_texts){must_copy(stored.spec), must_copy(submitted)};
    }
    json_t *const base = stored.base != NULL ? json_loads(stored.base, 0, NULL) : NULL;
    json_t *const spec = layer_parse_above(base, stored.spec);
    const spec_texts texts = {base != NULL ? json_write(spec) : must_copy(stored.spec),
                              stored.submitted != NULL ? submitted_text(base, stored.submitted, spec)
                                                       : must_copy(submitted)};
    json_decref(spec);
    json_decref(base);
    return texts;
}
