#include "server/intake/references.h"

#include "protocol/base/json_text.h"
#include "protocol/kinds/kinds.h"
#include "server/base/job_state.h"

#include <string.h>

json_t *references_of(const job_spec *spec)
{
    json_t *const references = json_array();
    for (int i = 0; i < spec->inputs.count; i++) {
        const char *const key = spec->inputs.named[i].key;
        const file_field *const file = spec->inputs.named[i].file;
        if (file->upload != 0) {
            json_array_append_new(references,
                                  json_pack("{s:s, s:I}", "key", key, "upload", (json_int_t)file->upload));
        } else if (file->job != 0) {
            json_array_append_new(references, json_pack("{s:s, s:I, s:s}", "key", key, "producer",
                                                        (json_int_t)file->job, "file", file->name));
        }
    }
    return references;
}

static phrase name_of(const json_t *reference)
{
    return reference_name(&(file_field){.upload = json_integer_at(reference, "upload"),
                                        .job = json_integer_at(reference, "producer"),
                                        .name = json_string_at(reference, "file")});
}

void references_gather(json_t *distinct, const json_t *references)
{
    for (size_t i = 0; i < json_array_size(references); i++) {
        json_t *const reference = json_array_get(references, i);
        json_object_set(distinct, name_of(reference).text, reference);
    }
}

static bool lists_file(const json_t *files, const char *name)
{
    for (size_t i = 0; i < json_array_size(files); i++) {
        if (strcmp(json_string_at(json_array_get(files, i), "name"), name) == 0) {
            return true;
        }
    }
    return false;
}

/*
 * Whether a producer has failed by the time of submission is a race, so it must make no difference:
 * the job is accepted either way, and then fails.
 */
static bool check_producer(reference_check *self, const json_t *row, failure *why)
{
    const char *const key = json_string_at(row, "key");
    const char *const file = json_string_at(row, "file");
    const json_int_t producer = json_integer_at(row, "producer");
    const bool accepted = self->caller == NULL;
    const job_state state = job_state_named(json_string_at(row, "state"));
    const job_kind *const kind = kind_named(json_string_at(row, "kind"));
    if (json_integer_at(row, "children") > 0) {
        return fail(why, FAIL_INVALID, key, "job %lld is a sweep; name one of its children, from job %lld on",
                    producer, producer + 1);
    }
    if (kind_output(kind, file) < 0) {
        return fail(why, FAIL_INVALID, key, "job %lld is a %s job, which writes no \"%.60s\"", producer,
                    kind->name, file);
    }
    if (state == JOB_DONE) {
        return lists_file(json_object_get(row, "files"), file) ||
               fail(why, accepted ? FAIL_DEPENDENCY : FAIL_INVALID, key,
                    "job %lld did not write %s; name it in that job's files", producer, file);
    }
    if (accepted && (state == JOB_FAILED || state == JOB_CANCELLED)) {
        return fail(why, FAIL_DEPENDENCY, key, "%s needs %s from job %lld, which %s", key, file, producer,
                    state == JOB_FAILED ? "failed" : "was cancelled");
    }
    self->waits_for = producer;
    return true;
}

static bool check_row(reference_check *self, const json_t *row, failure *why)
{
    const char *const key = json_string_at(row, "key");
    const char *const owner = json_string_at(row, "user");
    const json_int_t upload = json_integer_at(row, "upload");
    const json_int_t id = upload != 0 ? upload : json_integer_at(row, "producer");
    const char *const noun = upload != 0 ? "upload" : "job";
    if (owner == NULL) {
        return fail(why, FAIL_INVALID, key, "%s names %s %lld, which does not exist", key, noun, id);
    }
    if (self->caller != NULL && !caller_check(self->caller, owner, noun, id, why)) {
        return blame_within(why, key);
    }
    if (upload != 0 || job_state_named(json_string_at(row, "state")) == JOB_DONE) {
        json_object_set_new(self->paths, name_of(row).text, folders_input(self->state, row));
    }
    if (self->digests != NULL && json_string_at(row, "sha256") != NULL) {
        json_object_set(self->digests, name_of(row).text, json_object_get(row, "sha256"));
    }
    return upload != 0 || check_producer(self, row, why);
}

bool references_check(reference_check *check, const json_t *rows, failure *why)
{
    for (size_t i = 0; i < json_array_size(rows); i++) {
        if (!check_row(check, json_array_get(rows, i), why)) {
            return blame_outermost(why);
        }
    }
    return true;
}

json_t *references_paths(const json_t *paths, const json_t *references)
{
    json_t *const by_key = json_object();
    for (size_t i = 0; i < json_array_size(references); i++) {
        const json_t *const reference = json_array_get(references, i);
        json_object_set(by_key, json_string_at(reference, "key"),
                        json_object_get(paths, name_of(reference).text));
    }
    return by_key;
}
