#include "server/api/portable_spec.h"

#include "protocol/base/json_text.h"
#include "protocol/base/memory.h"
#include "protocol/job/dotted_key.h"
#include "protocol/job/sweep.h"
#include "protocol/kinds/kinds.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

typedef struct {
    bool has_digests;
    json_t *inputs; /* an object, by path */
} exporter;

/* Without its digest, {"upload": 3} is something else, such as a constant of that name. */
static bool read_reference(const exporter *self, const json_t *value, file_field *file)
{
    return param_read_reference(value, file) &&
           (file->sha256 != NULL || file->job != 0 || !self->has_digests);
}

/* Returns the value that stands for the file. */
static json_t *add_input(const exporter *self, const file_field *file)
{
    const long long id = file->job != 0 ? file->job : file->upload;
    char *const path = file->job != 0 ? must_format("inputs/job-%lld-%s", id, file->name)
                                      : must_format("inputs/upload-%lld", id);
    json_t *const url = file->job != 0 ? json_sprintf("/v1/jobs/%lld/files/%s", id, file->name)
                                       : json_sprintf("/v1/uploads/%lld", id);
    json_object_set_new(self->inputs, path, json_pack("{s:s, s:o}", "path", path, "url", url));
    json_t *const value = json_sprintf("@%s", path);
    free(path);
    return value;
}

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than JSON_MAX_DEPTH */
static json_t *with_paths(const exporter *self, json_t *value)
{
    file_field file = {0};
    if (read_reference(self, value, &file)) {
        return add_input(self, &file);
    }
    if (json_is_string(value) && *json_string_value(value) == '@') {
        return json_sprintf("@%s", json_string_value(value)); /* or it would be taken for a path */
    }
    if (!json_is_object(value) && !json_is_array(value)) {
        return json_incref(value);
    }
    json_t *const copy = json_is_object(value) ? json_object() : json_array();
    const char *key = NULL;
    size_t index = 0;
    json_t *inner = NULL;
    json_object_foreach (value, key, inner) {
        json_object_set_new(copy, key, with_paths(self, inner));
    }
    json_array_foreach (value, index, inner) {
        json_array_append_new(copy, with_paths(self, inner));
    }
    return copy;
}

/* --- A sweep over a reference's id or file becomes one over whole references --- */

/* The key of the reference that an axis varies a part of, or NULL. */
static const char *reference_swept_by(const exporter *self, const sweep *parent, int axis)
{
    const char *const key = parent->axes[axis].reference;
    if (key == NULL) {
        return NULL;
    }
    json_t *const child = sweep_child(parent, 0);
    const bool is_reference = read_reference(self, spec_get_dotted(child, key), &(file_field){0});
    json_decref(child);
    return is_reference ? key : NULL;
}

/* The children for which the axes from this one on go through all their values once. */
static int64_t period_of(const sweep *parent, int axis)
{
    int64_t period = parent->replicates.value;
    for (int faster = axis; faster < parent->axis_count; faster++) {
        period *= (int64_t)json_array_size(parent->axes[faster].values);
    }
    return period;
}

/* For the axes from `first` to before `end`, in the children's order. */
static json_t *references_along(const sweep *parent, int first, int end)
{
    json_t *const references = json_array();
    for (int64_t index = 0; index < period_of(parent, first); index += period_of(parent, end)) {
        json_t *const child = sweep_child(parent, index);
        json_array_append(references, spec_get_dotted(child, parent->axes[first].reference));
        json_decref(child);
    }
    return references;
}

static bool sweeps_part_of(const sweep *parent, int axis, const char *reference)
{
    return axis < parent->axis_count && parent->axes[axis].reference != NULL &&
           strcmp(parent->axes[axis].reference, reference) == 0;
}

/* No child read a file that the sweep replaces, so it was not kept. */
static void drop_replaced_file(json_t *spec, const char *swept_key)
{
    if (param_read_reference(spec_get_dotted(spec, swept_key), &(file_field){0})) {
        spec_set_dotted(spec, swept_key, json_null());
    }
}

/* The children keep their order, on which their seeds depend. */
static bool rewrite_axes(const exporter *self, const sweep *parent, json_t *spec, failure *why)
{
    json_t *const axes = json_object();
    json_object_set_new(spec, "sweep", axes);
    for (int axis = 0, end = 1; axis < parent->axis_count; axis = end++) {
        const char *const reference = reference_swept_by(self, parent, axis);
        if (reference == NULL) {
            json_object_set(axes, parent->axes[axis].key, parent->axes[axis].values);
            drop_replaced_file(spec, parent->axes[axis].key);
            continue;
        }
        if (json_object_get(axes, reference) != NULL) {
            return fail(
                why, FAIL_UNSUPPORTED, NULL,
                "this sweep has another key between the job and the file of %s, so it cannot be written "
                "with paths; export its children",
                reference);
        }
        while (sweeps_part_of(parent, end, reference)) {
            end++;
        }
        json_object_set_new(axes, reference, references_along(parent, axis, end));
        spec_set_dotted(spec, reference, json_null());
    }
    return true;
}

static bool rewrite_sweep(const exporter *self, json_t *spec, failure *why)
{
    if (!json_is_object(json_object_get(spec, "sweep"))) {
        return true;
    }
    sweep parent;
    const bool rewritten = sweep_read(&parent, KINDS, spec, why) && rewrite_axes(self, &parent, spec, why);
    sweep_free(&parent);
    return rewritten;
}

json_t *portable_spec(const json_t *recorded, bool has_digests, failure *why)
{
    const exporter self = {has_digests, json_object()};
    json_t *const spec = json_copy((json_t *)recorded);

    /* The default also takes a GPU where there is one, and still runs where there is none. */
    const char *const requested = json_string_at(spec, "backend");
    if (requested != NULL && strcasecmp(requested, "cuda") == 0) {
        json_object_del(spec, "backend");
    }
    json_t *portable = NULL;
    if (rewrite_sweep(&self, spec, why)) {
        portable = json_pack("{s:o, s:[]}", "spec", with_paths(&self, spec), "inputs");
        const char *path = NULL;
        json_t *input = NULL;
        json_object_foreach (self.inputs, path, input) {
            json_array_append(json_object_get(portable, "inputs"), input);
        }
    }
    json_decref(spec);
    json_decref(self.inputs);
    return portable;
}
