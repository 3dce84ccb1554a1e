#include "server/intake/vetting.h"

#include "protocol/base/json_text.h"
#include "server/intake/references.h"

enum {
    LOOKUPS_PER_PAGE = 250
};

static void run(vetting *self, bool quick, service_task *work, service_task *then)
{
    if (quick) {
        work(self);
        then(self);
    } else {
        service_offload_for(self->owner, self->asking.who, POOL_CHECKS, work, then, self);
    }
}

static bool is_short(const vetting *self)
{
    return self->length <= QUICK_BYTES;
}

bool vetting_is_quick(const vetting *self)
{
    return is_short(self) && !self->job.is_sweep && !self->job.reads_files;
}

static void conclude(void *context)
{
    vetting *const self = context;
    self->job.record.user = self->asking.who->name;
    self->on_vetted(self->context);
}

static void resolve(void *context)
{
    vetting *const self = context;
    if (proposal_resolve(&self->job, &self->means, &self->why)) {
        if (!vetting_is_quick(self)) {
            new_job_write_out(&self->job.record);
        }
    } else if (self->owner->stopping) {
        fail(&self->why, FAIL_UNAVAILABLE, NULL, "the daemon is stopping");
    }
}

static void on_inputs_found(void *context, json_t *rows, const failure *why);

static void look_up_or_resolve(vetting *self)
{
    if (self->next_reference == NULL) {
        run(self, vetting_is_quick(self), resolve, conclude);
        return;
    }
    json_t *const page = json_array();
    while (self->next_reference != NULL && json_array_size(page) < LOOKUPS_PER_PAGE) {
        json_array_append(page, json_object_iter_value(self->next_reference));
        self->next_reference = json_object_iter_next(self->job.references, self->next_reference);
    }
    records_find_inputs(self->owner->store, page, (store_listener){on_inputs_found, self});
    json_decref(page);
}

static void on_inputs_found(void *context, json_t *rows, const failure *why)
{
    vetting *const self = context;
    reference_check check = {&self->owner->folders, &self->asking, self->means.paths, 0};
    self->why = *why;
    if (rows == NULL || !references_check(&check, rows, &self->why)) {
        conclude(self);
        return;
    }
    self->means.awaits_files = self->means.awaits_files || check.waits_for != 0;
    look_up_or_resolve(self);
}

static void read_keys(void *context)
{
    vetting *const self = context;
    proposal_read(&self->job, &self->owner->settings, &self->why);
}

static void on_keys_read(void *context)
{
    vetting *const self = context;
    if (self->why.code != FAIL_NONE) {
        conclude(self);
        return;
    }
    resolver_open(&self->means, self->owner);
    self->next_reference = json_object_iter(self->job.references);
    look_up_or_resolve(self);
}

static void parse(void *context)
{
    vetting *const self = context;
    self->parsed = json_read_object(self->text, self->length, &self->why);
}

static void on_parsed(void *context)
{
    vetting *const self = context;
    self->job = (proposal){.document = self->parsed};
    if (self->job.document == NULL) {
        conclude(self);
    } else {
        run(self, is_short(self) && !sweep_is_in(self->job.document), read_keys, on_keys_read);
    }
}

void vetting_start(vetting *self)
{
    run(self, is_short(self), parse, on_parsed);
}

void vetting_clear(vetting *self)
{
    proposal_free(&self->job);
    json_decref(self->parsed);
    resolver_close(&self->means);
    self->why = (failure){0};
    self->parsed = NULL;
}
