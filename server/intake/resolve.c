#include "server/intake/resolve.h"

#include "protocol/kinds/kinds.h"
#include "server/intake/digests.h"
#include "server/intake/references.h"
#include "server/jobs/layers.h"

#include <math.h>
#include <string.h>

/* A worker takes about as long to parse a value of this size as a small job may take to run. */
enum {
    MAX_SMALL_LIST = 2000,
    MAX_SMALL_TEXT = 200000
};

static bool keep_going(void *context)
{
    const runtime *const daemon = context;
    return !daemon->stopping;
}

void resolve_context_open(resolve_context *self, const intake_context *intake)
{
    *self = (resolve_context){.offered = queue_capacity(intake->queue),
                              .paths = json_object(),
                              .digests = json_object(),
                              .checker = checker_open(intake->runtime),
                              .reading = {.max_bytes = (uint64_t)intake->runtime->settings.max_upload,
                                          .keep_going = keep_going,
                                          .context = intake->runtime,
                                          .memo = json_object()}};
}

void resolve_context_close(resolve_context *self)
{
    checker_close(self->checker);
    json_decref(self->paths);
    json_decref(self->digests);
    json_decref(self->reading.memo);
    *self = (resolve_context){0};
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

/* Files are read through last, so that a job too large to run is refused without that. */
static bool resolve_here(resolved_job *self, const resolve_context *resolver, job_spec *spec, seed_field seed,
                         json_t *paths, failure *why)
{
    const job_inputs inputs = {paths, resolver->reading};
    spec_offer_seed(spec, seed);
    self->spec = spec_resolve(spec, &inputs, why) ? spec_to_json(spec) : NULL;
    return self->spec != NULL && needs_check(&resolver->offered, spec, why) &&
           spec_check_files(spec, &inputs, why);
}

static bool resolve_in_checker(resolved_job *self, const resolve_context *resolver, job_spec *spec,
                               seed_field seed, json_t *paths, failure *why)
{
    self->spec = checker_resolve(resolver->checker, spec, seed, paths, why);
    return self->spec != NULL && needs_check(&resolver->offered, spec, why) &&
           checker_check_files(resolver->checker, spec, why);
}

static bool resolve_now(resolved_job *self, const resolve_context *resolver, job_spec *spec, seed_field seed,
                        failure *why)
{
    json_t *const paths = references_paths(resolver->paths, self->inputs);
    const bool resolved = checker_is_needed(resolver->checker, paths)
                              ? resolve_in_checker(self, resolver, spec, seed, paths, why)
                              : resolve_here(self, resolver, spec, seed, paths, why);
    json_decref(paths);
    if (resolved) {
        self->needs = needs_of(spec);
        if (is_slow_to_read(self->spec)) {
            /* Parsing cannot be interrupted, so it must not block the stream that is kept for small jobs. */
            memset(self->needs.small, false, sizeof self->needs.small);
        }
        self->output_bytes = ceil(spec->output_bytes);
    }
    return resolved;
}

/* Digests are checked first, or a wrong file would be refused with a misleading reason. */
static bool resolve_spec(resolved_job *self, const resolve_context *resolver, job_spec *spec, seed_field seed,
                         failure *why)
{
    const digest_table digests = {resolver->paths, resolver->digests, &resolver->reading};
    self->kind = spec->kind;
    self->inputs = references_of(spec);
    if (!digests_check(&digests, spec, why)) {
        return false;
    }
    if (resolver->awaits_files) {
        self->spec = json_copy(self->given);
    } else if (!resolve_now(self, resolver, spec, seed, why)) {
        return false;
    }
    return digests_record(&digests, spec, self->spec, why);
}

/* `seed` is taken in place of drawing one, unless it is absent. */
static bool resolve_document(resolved_job *self, const resolve_context *resolver, const json_t *document,
                             seed_field seed, failure *why)
{
    resolved_job_free(self);
    self->given = json_incref((json_t *)document);
    job_spec spec;
    const bool resolved = spec_read(&spec, document, why) && resolve_spec(self, resolver, &spec, seed, why);
    spec_free(&spec);
    if (!resolved) {
        resolved_job_free(self);
    }
    return resolved;
}

bool resolve_job(resolved_job *self, const resolve_context *resolver, const json_t *document, failure *why)
{
    return resolve_document(self, resolver, document, (seed_field){ABSENT, 0}, why);
}

static bool take_seed_of(resolved_job *self, json_t *document, seed_field derived)
{
    job_spec spec;
    bool taken = spec_read(&spec, document, &(failure){0});
    if (taken) {
        spec_offer_seed(&spec, derived);
        taken = spec_copy_seed(&spec, self->spec);
    }
    spec_free(&spec);
    if (taken) {
        json_decref(self->given);
        self->given = json_incref(document);
    }
    return taken;
}

/* Copies of one run would give a standard error of 0, which looks like a precise result. */
static bool check_replicates_differ(const resolved_job *self, const sweep *parent, failure *why)
{
    return !sweep_has_replicates(parent) || !self->needs.is_known ||
           json_object_get(self->spec, "seed") != NULL ||
           fail(why, FAIL_INVALID, "replicates",
                "this job takes no seed, so its replicates would all be the same; leave replicates out");
}

bool resolve_child(resolved_job *self, const resolve_context *resolver, const sweep *parent, int64_t index,
                   failure *why)
{
    json_t *const document = sweep_child(parent, index);
    const bool repeats =
        self->needs.is_known && self->index == index - 1 && sweep_repeats_but_for_seed(parent, index);
    const seed_field seed = sweep_child_seed(parent, index);
    const bool resolved = (repeats && take_seed_of(self, document, seed)) ||
                          resolve_document(self, resolver, document, seed, why);
    self->index = index;
    json_decref(document);
    return resolved && check_replicates_differ(self, parent, why);
}

json_t *resolved_job_drawn_seed(const resolved_job *self)
{
    const json_t *const given = json_object_get(self->given, "seed");
    return given == NULL || json_is_null(given) ? json_object_get(self->spec, "seed") : NULL;
}

json_t *resolved_job_submitted(const resolved_job *self, const json_t *base)
{
    json_t *const submitted = layer_above(base, self->given);
    if (resolved_job_drawn_seed(self) != NULL) {
        json_object_set(submitted, "seed", resolved_job_drawn_seed(self));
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

void resolved_job_free(resolved_job *self)
{
    json_decref(self->given);
    json_decref(self->spec);
    json_decref(self->inputs);
    *self = (resolved_job){0};
}
