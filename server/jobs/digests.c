#include "server/jobs/digests.h"

#include "protocol/base/json_text.h"
#include "protocol/base/memory.h"
#include "protocol/job/dotted_key.h"

#include <stdlib.h>

/* NULL unless `value` is a reference, and its digest is known. */
static json_t *digest_for(const json_t *known, const json_t *value)
{
    file_field file = {0};
    return param_read_reference(value, &file) ? json_object_get(known, reference_name(&file).text) : NULL;
}

/* Copy on write: returns a shallow copy if `result` is still `original`. */
static json_t *unshare(json_t *result, json_t *original)
{
    if (result != original) {
        return result;
    }
    json_decref(result);
    return json_copy(original);
}

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than JSON_MAX_DEPTH */
json_t *digests_added_to(const json_t *known, json_t *value)
{
    json_t *result = json_incref(value);
    json_t *const digest = digest_for(known, value);
    if (digest != NULL) {
        result = unshare(result, value);
        json_object_set(result, "sha256", digest);
        return result;
    }
    const char *key = NULL;
    size_t index = 0;
    json_t *inner = NULL;
    json_object_foreach (value, key, inner) {
        json_t *const changed = digests_added_to(known, inner);
        if (changed != inner) {
            result = unshare(result, value);
            json_object_set(result, key, changed);
        }
        json_decref(changed);
    }
    json_array_foreach (value, index, inner) {
        json_t *const changed = digests_added_to(known, inner);
        if (changed != inner) {
            result = unshare(result, value);
            json_array_set(result, index, changed);
        }
        json_decref(changed);
    }
    return result;
}

/* `key` is that of a reference whose id or file is swept. It gets a table of digests, one for each file. */
static void add_table(const json_t *known, json_t *recorded, const sweep *parent, const char *key)
{
    char *const table_key = must_format("%s.sha256", key);
    json_t *const given = spec_get_dotted(recorded, table_key);
    json_t *const table = json_is_object(given) ? json_copy(given) : json_object();
    for (int64_t index = 0; index < parent->count; index++) {
        json_t *const child = sweep_child(parent, index);
        file_field file = {0};
        if (param_read_reference(spec_get_dotted(child, key), &file)) {
            const phrase name = reference_name(&file);
            json_object_set(table, name.text, json_object_get(known, name.text));
        }
        json_decref(child);
    }
    if (json_object_size(table) > 0) {
        spec_set_dotted(recorded, table_key, json_incref(table));
    }
    json_decref(table);
    free(table_key);
}

json_t *digests_added_to_sweep(const json_t *known, json_t *document, const sweep *parent)
{
    json_t *const recorded = unshare(digests_added_to(known, document), document);
    for (int axis = 0; axis < parent->axis_count; axis++) {
        if (parent->axes[axis].reference != NULL) {
            add_table(known, recorded, parent, parent->axes[axis].reference);
        }
    }
    return recorded;
}

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than JSON_MAX_DEPTH */
void digests_collect(json_t *known, json_t *value)
{
    file_field file = {0};
    if (param_read_reference(value, &file) && file.sha256 != NULL) {
        json_object_set_new(known, reference_name(&file).text, json_string(file.sha256));
        return;
    }
    const char *key = NULL;
    json_t *inner = NULL;
    json_object_foreach (value, key, inner) {
        digests_collect(known, inner);
    }
}
