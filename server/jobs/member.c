#include "server/jobs/member.h"

#include "server/intake/digests.h"
#include "server/intake/references.h"
#include "server/jobs/layers.h"
#include "server/jobs/queue.h"

#include <math.h>
#include <string.h>

/* Each takes a worker about as long to read as a small job may take to run. */
enum {
    MAX_SMALL_LIST = 2000,
    MAX_SMALL_TEXT = 200000
};

static bool keep_going(void *context)
{
    const service *const owner = context;
    return !owner->stopping;
}

void resolver_open(resolver *self, service *owner)
{
    *self = (resolver){.offered = queue_capacity(owner->queue),
                       .paths = json_object(),
                       .digests = json_object(),
                       .reading = {.max_bytes = (uint64_t)owner->settings.max_upload,
                                   .keep_going = keep_going,
                                   .context = owner,
                                   .memo = json_object()}};
}

void resolver_close(resolver *self)
{
    json_decref(self->paths);
    json_decref(self->digests);
    json_decref(self->reading.memo);
    *self = (resolver){0};
}

static bool is_slow_to_read(json_t *spec)
{
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (spec, key, value) {
        if (json_array_size(value) > MAX_SMALL_LIST || json_string_length(value) > MAX_SMALL_TEXT) {
            return true;
        }
    }
    return false;
}

static bool resolve_now(member *self, const resolver *means, job_spec *spec, failure *why)
{
    const job_inputs inputs = {references_paths(means->paths, self->inputs), means->reading};
    const bool resolved = spec_resolve(spec, &inputs, why) && needs_check(&means->offered, spec, why);
    json_decref(inputs.paths);
    if (resolved) {
        self->spec = spec_to_json(spec);
        self->needs = needs_of(spec);
        if (is_slow_to_read(self->spec)) {
            /* Reading cannot be interrupted, so it must not have the stream that is kept for small jobs. */
            memset(self->needs.small, false, sizeof self->needs.small);
        }
        self->output_bytes = ceil(spec->output_bytes);
    }
    return resolved;
}

/* A digest that was given is checked first, since the wrong file would be refused for some other reason. */
static bool resolve_spec(member *self, const resolver *means, job_spec *spec, failure *why)
{
    const digest_table digests = {means->paths, means->digests, &means->reading};
    self->kind = spec->kind;
    self->inputs = references_of(spec);
    if (!digests_check(&digests, spec, why)) {
        return false;
    }
    if (means->awaits_files) {
        self->spec = json_copy(self->given);
    } else if (!resolve_now(self, means, spec, why)) {
        return false;
    }
    return digests_record(&digests, spec, self->spec, why);
}

/* `seed` is taken in place of drawing one, unless it is absent. */
static bool resolve_document(member *self, const resolver *means, const json_t *document, seed_field seed,
                             failure *why)
{
    member_free(self);
    self->given = json_incref((json_t *)document);
    job_spec spec;
    bool resolved = spec_read(&spec, document, why);
    if (resolved) {
        spec_offer_seed(&spec, seed);
        resolved = resolve_spec(self, means, &spec, why);
    }
    spec_free(&spec);
    if (!resolved) {
        member_free(self);
    }
    return resolved;
}

bool member_resolve(member *self, const resolver *means, const json_t *document, failure *why)
{
    return resolve_document(self, means, document, (seed_field){ABSENT, 0}, why);
}

static bool take_seed_of(member *self, json_t *document)
{
    job_spec spec;
    const bool taken = spec_read(&spec, document, &(failure){0}) && spec_copy_seed(&spec, self->spec);
    spec_free(&spec);
    if (taken) {
        json_decref(self->given);
        self->given = json_incref(document);
    }
    return taken;
}

bool member_resolve_child(member *self, const resolver *means, const sweep *family, int64_t index,
                          failure *why)
{
    json_t *const document = sweep_child(family, index);
    const bool repeats =
        self->needs.is_known && self->index == index - 1 && sweep_repeats_but_for_seed(family, index);
    const bool resolved = (repeats && take_seed_of(self, document)) ||
                          resolve_document(self, means, document, sweep_child_seed(family, index), why);
    self->index = index;
    json_decref(document);
    return resolved;
}

json_t *member_drawn_seed(const member *self)
{
    const json_t *const given = json_object_get(self->given, "seed");
    return given == NULL || json_is_null(given) ? json_object_get(self->spec, "seed") : NULL;
}

json_t *member_submitted(const member *self, const json_t *base)
{
    json_t *const submitted = layer_above(base, self->given);
    if (member_drawn_seed(self) != NULL) {
        json_object_set(submitted, "seed", member_drawn_seed(self));
    }
    for (const param *row = self->kind->params; row->key != NULL; row++) {
        /* A reference is short, and the spec's may yet gain a digest. */
        if (row->type == PARAM_FILE &&
            !param_read_reference(json_object_get(submitted, row->key), &(file_field){0})) {
            layer_leave_to_spec(submitted, row->key, self->spec);
        }
    }
    return submitted;
}

void member_free(member *self)
{
    json_decref(self->given);
    json_decref(self->spec);
    json_decref(self->inputs);
    *self = (member){0};
}
