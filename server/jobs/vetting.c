#include "server/jobs/vetting.h"

#include "protocol/json_text.h"
#include "server/jobs/needs.h"
#include "server/jobs/state.h"

#include <math.h>
#include <string.h>

static void conclude(vetting *self)
{
    if (self->why.code == FAIL_NONE) {
        self->record.kind = self->spec.kind->name;
        self->record.name = self->spec.name.value;
        self->record.user = LOCAL_USER;
        self->record.quota = self->owner->settings.disk_quota;
    }
    self->on_vetted(self->context);
}

static void run(vetting *self, bool quick, service_task *work, service_task *done)
{
    if (quick) {
        work(self);
        done(self);
    } else {
        service_offload(self->owner, work, done, self);
    }
}

static bool keep_going(void *context)
{
    const service *const owner = context;
    return !owner->stopping;
}

static void resolve(void *context)
{
    vetting *const self = context;
    const job_inputs inputs = {self->paths,
                               {.most_bytes = (uint64_t)self->owner->settings.max_upload,
                                .keep_going = keep_going,
                                .context = self->owner}};
    if (!spec_resolve(&self->spec, &inputs, &self->why) && self->owner->stopping) {
        fail(&self->why, FAIL_UNAVAILABLE, NULL, "the daemon is stopping");
    }
}

static void on_resolved(void *context)
{
    vetting *const self = context;
    if (self->why.code == FAIL_NONE && needs_check(self->owner, &self->spec, &self->why)) {
        self->record.spec = spec_to_json(&self->spec);
        self->record.needs = needs_of(&self->spec);
        self->record.bytes = (int64_t)ceil(self->spec.output_bytes);
    }
    conclude(self);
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
static bool check_producer(vetting *self, const json_t *input)
{
    const char *const key = json_string_at(input, "key");
    const char *const file = json_string_at(input, "file");
    const json_int_t producer = json_integer_at(input, "producer");
    const bool accepted = self->document != NULL;
    const job_state state = job_state_named(json_string_at(input, "state"));
    const job_kind *const kind = kind_named(json_string_at(input, "kind"));
    if (kind_output(kind, file) < 0) {
        return fail(&self->why, FAIL_INVALID, key, "job %lld is a %s job, which writes no \"%.60s\"",
                    producer, kind->name, file);
    }
    if (state == JOB_DONE) {
        return lists_file(json_object_get(input, "files"), file) ||
               fail(&self->why, accepted ? FAIL_DEPENDENCY : FAIL_INVALID, key,
                    "job %lld did not write %s; name it in that job's files", producer, file);
    }
    if (accepted && (state == JOB_FAILED || state == JOB_CANCELLED)) {
        return fail(&self->why, FAIL_DEPENDENCY, key, "%s needs %s from job %lld, which %s", key, file,
                    producer, state == JOB_FAILED ? "failed" : "was cancelled");
    }
    self->waits_for = producer;
    return true;
}

static bool check_input(vetting *self, const json_t *input)
{
    const char *const key = json_string_at(input, "key");
    const json_int_t upload = json_integer_at(input, "upload");
    if (json_integer_at(input, "found") == 0) {
        return fail(&self->why, FAIL_INVALID, key, "%s names %s %lld, which does not exist", key,
                    upload != 0 ? "upload" : "job",
                    upload != 0 ? upload : json_integer_at(input, "producer"));
    }
    json_object_set_new(self->paths, key, folders_input(&self->owner->folders, input));
    return upload != 0 || check_producer(self, input);
}

static void on_inputs_found(void *context, json_t *rows, const failure *why)
{
    vetting *const self = context;
    self->why = *why;
    self->paths = json_object();
    for (size_t i = 0; i < json_array_size(rows) && self->why.code == FAIL_NONE; i++) {
        if (!check_input(self, json_array_get(rows, i))) {
            blame_outermost(&self->why);
        }
    }
    if (self->why.code == FAIL_NONE && self->waits_for == 0) {
        service_offload(self->owner, resolve, on_resolved, self);
        return;
    }
    /* As it was given: some defaults depend on the file. */
    self->record.spec = json_incref(self->document != NULL ? self->document : self->parsed);
    conclude(self);
}

static json_t *inputs_of(const job_spec *spec)
{
    json_t *const inputs = json_array();
    for (int i = 0; i < spec->inputs.count; i++) {
        const char *const key = spec->inputs.named[i].key;
        const file_field *const file = spec->inputs.named[i].file;
        if (file->upload != 0) {
            json_array_append_new(inputs,
                                  json_pack("{s:s, s:I}", "key", key, "upload", (json_int_t)file->upload));
        } else if (file->job != 0) {
            json_array_append_new(inputs, json_pack("{s:s, s:I, s:s}", "key", key, "producer",
                                                    (json_int_t)file->job, "file", file->name));
        }
    }
    return inputs;
}

static void parse(void *context)
{
    vetting *const self = context;
    if (self->document != NULL) {
        spec_read(&self->spec, self->document, &self->why);
    } else if ((self->parsed = json_read_object(self->text, self->length, &self->why)) != NULL) {
        spec_read(&self->spec, self->parsed, &self->why);
    }
}

static void on_parsed(void *context)
{
    vetting *const self = context;
    if (self->why.code != FAIL_NONE) {
        conclude(self);
        return;
    }
    self->record.inputs = inputs_of(&self->spec);
    if (json_array_size(self->record.inputs) > 0) {
        records_find_inputs(self->owner->store, self->record.inputs, (store_listener){on_inputs_found, self});
    } else {
        run(self, self->length <= QUICK_BYTES && spec_resolves_at_once(&self->spec), resolve, on_resolved);
    }
}

void vetting_start(vetting *self)
{
    run(self, self->length <= QUICK_BYTES, parse, on_parsed);
}

void vetting_clear(vetting *self)
{
    spec_free(&self->spec);
    json_decref(self->record.spec);
    json_decref(self->record.needs);
    json_decref(self->record.inputs);
    json_decref(self->parsed);
    json_decref(self->paths);
    self->why = (failure){0};
    self->waits_for = 0;
    self->record = (new_job){0};
    self->parsed = NULL;
    self->paths = NULL;
}
