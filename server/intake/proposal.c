#include "server/intake/proposal.h"

#include "protocol/base/clock.h"
#include "protocol/base/json_text.h"
#include "protocol/base/memory.h"
#include "protocol/base/portable.h"
#include "server/intake/digests.h"
#include "server/intake/references.h"
#include "server/jobs/layers.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    PAGE_BYTES = 1 << 20 /* past which a page of children takes no more */
};

/* Of what sets the children's specs apart from their sweep's, in all. */
static const size_t MAX_CHILD_BYTES = 128 << 20;

int64_t proposal_job_count(const proposal *self)
{
    return self->is_sweep ? self->family.count : 1;
}

static bool read_member(proposal *self, const json_t *document, failure *why)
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

static bool read_children(proposal *self, const settings *limits, failure *why)
{
    if (self->family.count > limits->max_queued) {
        return fail(why, FAIL_TOO_LARGE, "sweep",
                    "this sweep has %" PRId64 " children, and %" PRId64
                    " of one user's jobs may wait; split it",
                    self->family.count, limits->max_queued);
    }
    for (int64_t index = 0; index < self->family.count; index++) {
        json_t *const child = sweep_child(&self->family, index);
        const bool read = read_member(self, child, why);
        json_decref(child);
        if (!read) {
            return sweep_blame_child(&self->family, index, why);
        }
    }
    return true;
}

bool proposal_read(proposal *self, const settings *limits, failure *why)
{
    self->references = json_object();
    self->is_sweep = sweep_is_in(self->document);
    if (!self->is_sweep) {
        return read_member(self, self->document, why);
    }
    return sweep_read(&self->family, self->document, why) && read_children(self, limits, why);
}

/* A child as a children_page has it. */
static json_t *child_row(proposal *self, const resolver *means, const member *child)
{
    if (self->record.base == NULL) {
        /* Only now, since the first child has had the files that they all name hashed. */
        json_t *const shared = sweep_shared_keys(&self->family);
        self->record.base = digests_added_to(means->digests, shared);
        json_decref(shared);
    }
    return json_pack("[o, o?, I, O?, O, o]", layer_above(self->record.base, child->spec),
                     needs_to_json(&child->needs), (json_int_t)child->output_bytes,
                     json_object_get(child->spec, "name"), child->inputs,
                     member_submitted(child, self->record.base));
}

static children_page *page_with_room(new_job *record, int64_t index)
{
    children_page *page = record->page_count > 0 ? &record->pages[record->page_count - 1] : NULL;
    if (page == NULL || page->count == STORE_BULK_ROWS || page->length > PAGE_BYTES) {
        record->pages = must_grow(record->pages, record->page_count, sizeof *record->pages);
        page = &record->pages[record->page_count++];
        *page = (children_page){.first = index};
    }
    return page;
}

/* As text, which takes a tenth of the memory. Returns its length. */
static size_t add_child(proposal *self, const resolver *means, const member *child)
{
    json_t *const row = child_row(self, means, child);
    char *const text = json_write(row);
    const size_t length = strlen(text);
    children_page *const page = page_with_room(&self->record, child->index);
    page->text = must_resize(page->text, page->length + length + sizeof ",]");
    page->length +=
        (size_t)sprintf(page->text + page->length, "%c%s]", page->count == 0 ? '[' : ',', text) - 1;
    page->count++;
    free(text);
    json_decref(row);
    return length;
}

static bool check_child_bytes(size_t bytes, failure *why)
{
    return bytes <= MAX_CHILD_BYTES ||
           fail(why, FAIL_TOO_LARGE, "sweep",
                "the values that differ between its children take over %s; split it",
                phrase_of_bytes((double)MAX_CHILD_BYTES).text);
}

static bool may_go_on(const resolver *means, double began, int64_t checked, failure *why)
{
    const double allowed = means->offered.limits->max_check_time;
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
    member child = {0};
    size_t bytes = 0;
    double output_bytes = 0;
    bool resolved = true;
    for (int64_t index = 0; index < count && resolved; index++) {
        resolved = may_go_on(means, began, index, why) &&
                   (member_resolve_child(&child, means, &self->family, index, why) ||
                    sweep_blame_child(&self->family, index, why));
        if (resolved) {
            self->needs[index] = child.needs;
            self->memory_bytes = greater(self->memory_bytes, child.needs.memory_bytes);
            output_bytes += child.output_bytes;
            bytes += add_child(self, means, &child);
            resolved = check_child_bytes(bytes, why);
        }
    }
    member_free(&child);
    resolved = resolved && needs_check_disk(&means->offered, output_bytes, why);
    self->record.bytes = resolved ? (int64_t)output_bytes : 0;
    return resolved;
}

static bool resolve_sweep(proposal *self, const resolver *means, failure *why)
{
    new_job *const record = &self->record;
    record->child_count = self->family.count;
    if (!resolve_children(self, means, why)) {
        return false;
    }
    json_t *const submitted = sweep_to_json(&self->family, self->document);
    self->spec = digests_added_to_sweep(means->digests, submitted, &self->family);
    record->spec = layer_above(record->base, self->spec);
    record->submitted = layer_above(record->base, submitted);
    if (!means->awaits_files) { /* or else the spec's lists may yet gain digests */
        layer_leave_to_spec(record->submitted, "sweep", self->spec);
    }
    json_decref(submitted);
    return true;
}

static bool resolve_alone(proposal *self, const resolver *means, failure *why)
{
    member only = {0};
    if (!member_resolve(&only, means, self->document, why)) {
        return false;
    }
    new_job *const record = &self->record;
    self->spec = json_incref(only.spec);
    record->spec = json_incref(only.spec);
    record->submitted = member_submitted(&only, NULL);
    record->inputs = json_incref(only.inputs);
    record->needs = needs_to_json(&only.needs);
    record->bytes = (int64_t)only.output_bytes;
    self->needs[0] = only.needs;
    self->memory_bytes = only.needs.memory_bytes;
    member_free(&only);
    return true;
}

bool proposal_resolve(proposal *self, const resolver *means, failure *why)
{
    self->needs = must_allocate((size_t)proposal_job_count(self) * sizeof *self->needs);
    self->record.name = json_string_at(self->document, "name");
    self->record.quota = means->offered.limits->disk_quota;
    return self->is_sweep ? resolve_sweep(self, means, why) : resolve_alone(self, means, why);
}

void proposal_free(proposal *self)
{
    sweep_free(&self->family);
    json_decref(self->references);
    json_decref(self->spec);
    new_job_free(&self->record);
    free(self->needs);
    *self = (proposal){0};
}
