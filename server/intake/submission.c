#include "server/intake/submission.h"

#include <stdlib.h>

enum {
    MAX_SHORT_BYTES = 4096
};

bool submission_is_short(const submission *self)
{
    return self->length <= MAX_SHORT_BYTES;
}

bool submission_is_simple(const submission *self)
{
    return submission_is_short(self) && !self->is_sweep && !self->reads_files;
}

int64_t submission_job_count(const submission *self)
{
    return self->is_sweep ? self->sweep.count : 1;
}

void submission_run(submission *self, bool is_quick, runtime_task *work, runtime_task *then)
{
    if (is_quick) {
        work(self);
        then(self);
    } else {
        runtime_offload_for(self->intake->runtime, self->caller->who->number, POOL_CHECKS, work, then, self);
    }
}

void submission_reset(submission *self)
{
    sweep_free(&self->sweep);
    json_decref(self->references);
    json_decref(self->spec);
    new_job_free(&self->record);
    free(self->needs);
    json_decref(self->document);
    resolve_context_close(&self->resolver);
    *self = (submission){.intake = self->intake,
                         .caller = self->caller,
                         .text = self->text,
                         .length = self->length,
                         .is_dry_run = self->is_dry_run,
                         .idempotency_key = self->idempotency_key,
                         .body_digest = self->body_digest,
                         .on_finished = self->on_finished,
                         .context = self->context,
                         .on_conflict = self->on_conflict};
}
