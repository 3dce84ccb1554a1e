/*
 * The steps of validation, in the order of this file:
 *
 *   1. Parse the JSON.
 *   2. Check each key by itself, for every child of a sweep, and collect the references to files.
 *   3. Look those up in the store.
 *   4. Resolve each job, and build the rows to be stored.
 *   5. Check that the user has room for it.
 *
 * Steps 1, 2 and 4 run on the thread pool unless they are sure to be quick. Step 4 leaves large files and
 * images to a child process (checker.h).
 */
#include "server/intake/validate.h"

#include "protocol/base/clock.h"
#include "protocol/base/json_text.h"
#include "protocol/base/memory.h"
#include "protocol/base/portable.h"
#include "protocol/kinds/kinds.h"
#include "server/intake/child_rows.h"
#include "server/intake/commit.h"
#include "server/intake/references.h"
#include "server/jobs/digests.h"
#include "server/jobs/layers.h"
#include "server/store/inputs.h"
#include "server/store/quota.h"

#include <inttypes.h>

enum {
    LOOKUPS_PER_BATCH = 250
};

/* For the values in which a sweep's children differ, all together. */
static const size_t MAX_CHILD_BYTES = 128 << 20;

static void on_parsed(void *context);
static void on_keys_read(void *context);
static void look_up_references(submission *self);
static void resolve(void *context);
static void on_resolved(void *context);

/* --- 1. Parse --- */

static void parse(void *context)
{
    submission *const self = context;
    self->document = json_read_object(self->text, self->length, &self->why);
}

void submission_validate(submission *self)
{
    submission_run(self, submission_is_short(self), parse, on_parsed);
}

/* --- 2. Check the keys --- */

static bool read_job_keys(submission *self, const json_t *document, failure *why)
{
    job_spec spec;
    const bool read = spec_read(&spec, document, why);
    json_t *const references = references_of(&spec);
    references_gather(self->references, references);
    self->reads_files = self->reads_files || !spec_resolves_at_once(&spec);
    self->record.kind = read ? spec.kind->name : NULL;
    json_decref(references);
    spec_free(&spec);
    return read;
}

static bool read_child_keys(submission *self, const settings *limits, failure *why)
{
    if (self->sweep.count > limits->max_queued) {
        return fail(why, FAIL_TOO_LARGE, "sweep",
                    "this sweep has %" PRId64 " children, and %" PRId64
                    " of one user's jobs may wait; split it",
                    self->sweep.count, limits->max_queued);
    }
    for (int64_t index = 0; index < self->sweep.count; index++) {
        json_t *const child = sweep_child(&self->sweep, index);
        const bool read = read_job_keys(self, child, why);
        json_decref(child);
        if (!read) {
            return sweep_blame_child(&self->sweep, index, why);
        }
    }
    return true;
}

static void read_keys(void *context)
{
    submission *const self = context;
    self->references = json_object();
    if (!self->is_sweep) {
        read_job_keys(self, self->document, &self->why);
    } else if (sweep_read(&self->sweep, KINDS, self->document, &self->why) &&
               sweep_check_nothing_is_dropped(&self->sweep, KINDS, &self->why)) {
        read_child_keys(self, &self->intake->runtime->settings, &self->why);
    }
}

static void on_parsed(void *context)
{
    submission *const self = context;
    if (self->document == NULL) {
        self->on_finished(self);
        return;
    }
    self->is_sweep = sweep_is_in(self->document);
    submission_run(self, submission_is_short(self) && !self->is_sweep, read_keys, on_keys_read);
}

/* --- 3. Look up the references --- */

static void on_keys_read(void *context)
{
    submission *const self = context;
    if (self->why.code != FAIL_NONE) {
        self->on_finished(self);
        return;
    }
    resolve_context_open(&self->resolver, self->intake);
    self->next_reference = json_object_iter(self->references);
    look_up_references(self);
}

static void on_references_found(void *context, json_t *rows, const failure *why)
{
    submission *const self = context;
    reference_check check = {self->intake->folders, self->caller, self->resolver.paths,
                             self->resolver.digests, 0};
    self->why = *why;
    if (rows == NULL || !references_check(&check, rows, &self->why)) {
        self->on_finished(self);
        return;
    }
    self->resolver.awaits_files = self->resolver.awaits_files || check.waits_for != 0;
    look_up_references(self);
}

static void look_up_references(submission *self)
{
    if (self->next_reference == NULL) {
        submission_run(self, submission_is_simple(self), resolve, on_resolved);
        return;
    }
    json_t *const batch = json_array();
    while (self->next_reference != NULL && json_array_size(batch) < LOOKUPS_PER_BATCH) {
        json_array_append(batch, json_object_iter_value(self->next_reference));
        self->next_reference = json_object_iter_next(self->references, self->next_reference);
    }
    inputs_find(self->intake->store, batch, (store_listener){on_references_found, self});
    json_decref(batch);
}

/* --- 4. Resolve --- */

static size_t add_child(submission *self, child_rows *rows, const resolved_job *child)
{
    if (self->record.base == NULL) {
        /* Not before now: only once the first child is resolved are the digests of the shared files known. */
        json_t *const shared = sweep_shared_keys(&self->sweep);
        self->record.base = digests_added_to(self->resolver.digests, shared);
        json_decref(shared);
    }
    return child_rows_add(rows, child);
}

static bool check_child_bytes(size_t bytes, failure *why)
{
    return bytes <= MAX_CHILD_BYTES ||
           fail(why, FAIL_TOO_LARGE, "sweep",
                "the values that differ between its children take over %s; split it",
                phrase_of_bytes((double)MAX_CHILD_BYTES).text);
}

static bool check_time_left(const resolve_context *resolver, double began, int64_t checked, failure *why)
{
    const double allowed = resolver->offered.limits->max_check_time;
    if (!resolver->reading.keep_going(resolver->reading.context)) {
        return fail(why, FAIL_CANCELLED, NULL, "checking was interrupted");
    }
    return clock_seconds() - began <= allowed ||
           fail(why, FAIL_TOO_LARGE, "sweep",
                "only %lld of its children could be checked in %g s; split it, or sweep seed last",
                (long long)checked, allowed);
}

static bool resolve_children(submission *self, const resolve_context *resolver, failure *why)
{
    const double began = clock_seconds();
    const int64_t count = self->sweep.count;
    resolved_job child = {0};
    child_rows rows = child_rows_open(&self->record, &self->sweep);
    size_t bytes = 0;
    double output_bytes = 0;
    bool resolved = true;
    for (int64_t index = 0; index < count && resolved; index++) {
        resolved = check_time_left(resolver, began, index, why) &&
                   (resolve_child(&child, resolver, &self->sweep, index, why) ||
                    sweep_blame_child(&self->sweep, index, why));
        if (resolved) {
            self->needs[index] = child.needs;
            self->memory_bytes = greater(self->memory_bytes, child.needs.memory_bytes);
            output_bytes += child.output_bytes;
            bytes += add_child(self, &rows, &child);
            resolved = check_child_bytes(bytes, why);
        }
    }
    child_rows_close(&rows);
    resolved_job_free(&child);
    resolved = resolved && needs_check_disk(&resolver->offered, output_bytes, why);
    self->record.bytes = resolved ? (int64_t)output_bytes : 0;
    return resolved;
}

static bool resolve_sweep(submission *self, const resolve_context *resolver, failure *why)
{
    new_job *const record = &self->record;
    record->child_count = self->sweep.count;
    if (!resolve_children(self, resolver, why)) {
        return false;
    }
    json_t *const submitted = sweep_to_json(&self->sweep, self->document);
    self->spec = digests_added_to_sweep(resolver->digests, submitted, &self->sweep);
    record->spec = layer_above(record->base, self->spec);
    record->submitted = layer_above(record->base, submitted);
    if (!resolver->awaits_files) { /* or else the spec's lists may yet gain digests */
        layer_leave_to_spec(record->submitted, "sweep", self->spec);
    }
    json_decref(submitted);
    return true;
}

static bool resolve_alone(submission *self, const resolve_context *resolver, failure *why)
{
    resolved_job only = {0};
    if (!resolve_job(&only, resolver, self->document, why)) {
        return false;
    }
    new_job *const record = &self->record;
    self->spec = json_incref(only.spec);
    record->spec = json_incref(only.spec);
    record->submitted = resolved_job_submitted(&only, NULL);
    record->inputs = json_incref(only.inputs);
    record->needs = needs_to_json(&only.needs);
    record->bytes = (int64_t)only.output_bytes;
    self->needs[0] = only.needs;
    self->memory_bytes = only.needs.memory_bytes;
    resolved_job_free(&only);
    return true;
}

static void resolve(void *context)
{
    submission *const self = context;
    const runtime *const daemon = self->intake->runtime;
    self->needs = must_allocate((size_t)submission_job_count(self) * sizeof *self->needs);
    self->record.name = json_string_at(self->document, "name");
    self->record.quota = daemon->settings.disk_quota;
    const bool resolved = self->is_sweep ? resolve_sweep(self, &self->resolver, &self->why)
                                         : resolve_alone(self, &self->resolver, &self->why);
    checker_stop(self->resolver.checker);
    if (resolved) {
        new_job_serialise(&self->record);
    } else if (daemon->stopping) {
        fail(&self->why, FAIL_UNAVAILABLE, NULL, "the daemon is stopping");
    }
}

/* --- 5. Check for room --- */

static bool check_queue_room(const submission *self, failure *why)
{
    const int64_t queued = self->caller->who->queued;
    const int64_t max_queued = self->intake->runtime->settings.max_queued;
    const int64_t more = submission_job_count(self);
    return queued + more <= max_queued ||
           fail(why, FAIL_QUEUE_FULL, NULL,
                "you have %" PRId64 " jobs waiting, and %" PRId64 " more would pass the %" PRId64 " allowed",
                queued, more, max_queued);
}

static void on_disk_checked(void *context, json_t *rows, const failure *why)
{
    (void)rows;
    submission *const self = context;
    self->why = *why;
    self->on_finished(self);
}

static void on_resolved(void *context)
{
    submission *const self = context;
    new_job *const record = &self->record;
    record->user = self->caller->who->name;
    if (!caller_check_token(self->caller, &self->why) || self->why.code != FAIL_NONE ||
        !check_queue_room(self, &self->why)) {
        self->on_finished(self);
    } else if (self->is_dry_run) {
        /* A real submission has the disk and the quota checked by its commit. */
        quota_check_with_disk(self->intake->store, record->user, record->bytes, record->quota,
                              (store_listener){on_disk_checked, self});
    } else {
        submission_commit(self);
    }
}
