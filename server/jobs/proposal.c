#include "server/jobs/proposal.h"

#include "protocol/clock.h"
#include "protocol/json_text.h"
#include "protocol/memory.h"
#include "protocol/portable.h"
#include "server/jobs/references.h"

#include <math.h>
#include <stdlib.h>

enum {
    CHILDREN_A_PAGE = 1000
};

/* Of what sets the children's specs apart from their sweep's, in all. */
static const size_t MOST_CHILD_BYTES = 128 << 20;

/* A job, or a sweep's child, as the store takes it. */
typedef struct {
    json_t *spec;
    json_t *inputs;
    job_needs needs;
    double output_bytes;
} member;

static int64_t member_count(const proposal *self)
{
    return self->is_sweep ? self->family.count : 1;
}

static seed_field seed_of(const proposal *self, int64_t index)
{
    return self->is_sweep ? sweep_child_seed(&self->family, index) : self->seed;
}

static json_t *document_of(const proposal *self, int64_t index)
{
    return self->is_sweep ? sweep_child(&self->family, index) : json_incref((json_t *)self->document);
}

static bool read_member(const proposal *self, int64_t index, job_spec *spec, failure *why)
{
    json_t *const document = document_of(self, index);
    const bool read = spec_read(spec, document, why);
    json_decref(document);
    if (read) {
        spec_offer_seed(spec, seed_of(self, index));
    }
    return read;
}

static bool blame_member(const proposal *self, int64_t index, failure *why)
{
    return self->is_sweep && sweep_blame_child(&self->family, index, why);
}

bool proposal_read(proposal *self, failure *why)
{
    self->references = json_object();
    self->is_sweep = sweep_is_in(self->document);
    if (self->is_sweep && !sweep_read(&self->family, self->document, why)) {
        return false;
    }
    for (int64_t index = 0; index < member_count(self); index++) {
        job_spec spec;
        const bool read = read_member(self, index, &spec, why);
        json_t *const references = references_of(&spec);
        references_gather(self->references, references);
        self->reads_files = self->reads_files || !spec_resolves_at_once(&spec);
        self->record.kind = read ? spec.kind->name : NULL;
        json_decref(references);
        spec_free(&spec);
        if (!read) {
            return blame_member(self, index, why);
        }
    }
    return true;
}

typedef struct {
    const capacity *offered;
    const json_t *paths;
    source_location reading;
} resolver;

static bool resolve_spec(const resolver *means, job_spec *spec, member *found, failure *why)
{
    const job_inputs inputs = {references_paths(means->paths, found->inputs), means->reading};
    const bool resolved = spec_resolve(spec, &inputs, why) && needs_check(means->offered, spec, why);
    json_decref(inputs.paths);
    if (resolved) {
        found->spec = spec_to_json(spec);
        found->needs = needs_of(spec);
        found->output_bytes = ceil(spec->output_bytes);
    }
    return resolved;
}

static void member_free(member *one)
{
    json_decref(one->spec);
    json_decref(one->inputs);
    *one = (member){0};
}

/* `found` holds the member before, if any. Children that differ only in their seed are checked once. */
static bool resolve_member(const proposal *self, const resolver *means, int64_t index, member *found,
                           failure *why)
{
    job_spec spec;
    bool resolved = read_member(self, index, &spec, why);
    if (self->is_sweep && means->paths != NULL && sweep_repeats_but_for_seed(&self->family, index) &&
        spec_copy_seed(&spec, found->spec)) {
        spec_free(&spec);
        return true;
    }
    member_free(found);
    found->inputs = references_of(&spec);
    if (means->paths == NULL) {
        found->spec = document_of(self, index);
    } else {
        resolved = resolved && resolve_spec(means, &spec, found, why);
    }
    spec_free(&spec);
    return resolved || blame_member(self, index, why);
}

static json_t *seed_to_keep(const member *found, seed_field seed)
{
    return !found->needs.is_known && seed.origin != ABSENT ? json_integer((json_int_t)seed.value) : NULL;
}

/* A child as new_job's `children` has it. */
static json_t *child_row(const proposal *self, int64_t index, const member *child)
{
    json_t *const own = json_object();
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (child->spec, key, value) {
        const json_t *const shared = json_object_get(self->family.base, key);
        if (value != shared && !json_equal(value, shared)) {
            json_object_set(own, key, value);
        }
    }
    return json_pack("[o, o?, I, O?, O, o?]", own, needs_to_json(&child->needs),
                     (json_int_t)child->output_bytes, json_object_get(child->spec, "name"), child->inputs,
                     seed_to_keep(child, seed_of(self, index)));
}

/* As text, which takes a tenth of the memory. */
static bool turn_page(proposal *self, json_t *page, size_t *bytes, failure *why)
{
    char *const text = json_write(page);
    json_array_append_new(self->record.children, json_string_nocheck(text));
    *bytes += strlen(text);
    free(text);
    json_array_clear(page);
    return *bytes <= MOST_CHILD_BYTES ||
           fail(why, FAIL_TOO_LARGE, "sweep",
                "the values that differ between its children take over %s; split it",
                phrase_of_bytes((double)MOST_CHILD_BYTES).text);
}

static bool may_go_on(const resolver *means, double began, int64_t checked, failure *why)
{
    const double allowed = means->offered->limits->max_check_time;
    if (!means->reading.keep_going(means->reading.context)) {
        return fail(why, FAIL_CANCELLED, NULL, "checking was interrupted");
    }
    return clock_seconds() - began <= allowed ||
           fail(why, FAIL_TOO_LARGE, "sweep",
                "only %lld of its children could be checked in %g s; split it, or sweep seed last",
                (long long)checked, allowed);
}

static bool resolve_children(proposal *self, const resolver *means, failure *why)
{
    const double began = clock_seconds();
    const int64_t count = self->family.count;
    json_t *const page = json_array();
    member child = {0};
    size_t bytes = 0;
    double output_bytes = 0;
    bool resolved = true;
    for (int64_t index = 0; index < count && resolved; index++) {
        resolved = may_go_on(means, began, index, why) && resolve_member(self, means, index, &child, why);
        if (resolved) {
            self->needs[index] = child.needs;
            self->memory_bytes = greater(self->memory_bytes, child.needs.memory_bytes);
            output_bytes += child.output_bytes;
            json_array_append_new(page, child_row(self, index, &child));
            resolved = ((index + 1) % CHILDREN_A_PAGE != 0 && index + 1 < count) ||
                       turn_page(self, page, &bytes, why);
        }
    }
    member_free(&child);
    json_decref(page);
    resolved = resolved && needs_check_disk(means->offered, output_bytes, why);
    self->record.bytes = resolved ? (int64_t)output_bytes : 0;
    return resolved;
}

bool proposal_resolve(proposal *self, const capacity *offered, const json_t *paths, source_location reading,
                      failure *why)
{
    resolver means = {offered, paths, reading};
    new_job *const record = &self->record;
    self->needs = must_allocate((size_t)member_count(self) * sizeof *self->needs);
    record->name = json_string_at(self->document, "name");
    record->references = self->references;
    record->quota = offered->limits->disk_quota;
    if (self->is_sweep) {
        record->spec = sweep_to_json(&self->family, self->document);
        record->base = self->family.base;
        record->children = json_array();
        record->child_count = self->family.count;
        means.reading.memo = json_object();
        const bool resolved = resolve_children(self, &means, why);
        json_decref(means.reading.memo);
        return resolved;
    }
    member only = {0};
    const bool resolved = resolve_member(self, &means, 0, &only, why);
    record->spec = only.spec;
    record->inputs = only.inputs;
    record->needs = needs_to_json(&only.needs);
    record->bytes = (int64_t)only.output_bytes;
    self->needs[0] = only.needs;
    self->memory_bytes = only.needs.memory_bytes;
    return resolved;
}

void proposal_free(proposal *self)
{
    sweep_free(&self->family);
    json_decref(self->references);
    json_decref(self->record.spec);
    json_decref(self->record.needs);
    json_decref(self->record.inputs);
    json_decref(self->record.children);
    free(self->needs);
    *self = (proposal){0};
}
