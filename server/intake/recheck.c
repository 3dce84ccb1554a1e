#include "server/intake/recheck.h"

#include "protocol/base/json_text.h"
#include "protocol/base/memory.h"
#include "protocol/kinds/kinds.h"
#include "server/jobs/layers.h"

#include <stdlib.h>

recheck *recheck_open(const intake_context *intake, int64_t id)
{
    recheck *const self = must_allocate(sizeof *self);
    self->id = id;
    resolve_context_open(&self->resolver, intake);
    return self;
}

void recheck_close(recheck *self)
{
    resolved_job_free(&self->latest);
    resolve_context_close(&self->resolver);
    sweep_free(&self->sweep);
    json_decref(self->document);
    json_decref(self->base);
    json_decref(self->row);
    free(self);
}

static void parse_row(recheck *self)
{
    const char *const base = json_string_at(self->row, "base");
    json_t *const layer = json_loads(json_string_at(self->row, "spec"), 0, NULL);
    self->base = base != NULL ? json_loads(base, 0, NULL) : NULL;
    self->document = layer_apply(self->base, layer);
    json_decref(layer);
    json_decref(self->row);
    self->row = NULL;
    if (sweep_is_in(self->document)) {
        sweep_read(&self->sweep, KINDS, self->document, &self->unreadable);
    }
}

void recheck_job(recheck *self, int64_t id, recheck_result *result)
{
    if (self->document == NULL) {
        parse_row(self);
    }
    resolved_job *const job = &self->latest;
    result->why = self->unreadable;
    const bool resolved =
        result->why.code == FAIL_NONE &&
        (id == self->id ? resolve_job(job, &self->resolver, self->document, &result->why)
                        : resolve_child(job, &self->resolver, &self->sweep, id - self->id - 1, &result->why));
    if (resolved) {
        result->needs = job->needs;
        result->record = (new_job){.spec = layer_above(self->base, job->spec),
                                   .drawn_seed = json_incref(resolved_job_drawn_seed(job)),
                                   .needs = needs_to_json(&job->needs),
                                   .bytes = (int64_t)job->output_bytes,
                                   .quota = self->resolver.offered.limits->disk_quota};
        new_job_serialise(&result->record);
    }
}
