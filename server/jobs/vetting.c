#include "server/jobs/vetting.h"

#include "protocol/json_text.h"
#include "server/jobs/references.h"

enum {
    CHECKS_A_USER = 2 /* at once, so that one user's slow files leave the pool to the others */
};

static void do_work(void *context)
{
    vetting *const self = context;
    self->work(self);
}

static void on_work_done(void *context);

static void offload_waiting(service *owner, user *who)
{
    while (who->checks < CHECKS_A_USER && !STAILQ_EMPTY(&who->checks_waiting)) {
        vetting *const first = STAILQ_FIRST(&who->checks_waiting);
        STAILQ_REMOVE_HEAD(&who->checks_waiting, link);
        who->checks++;
        service_offload(owner, do_work, on_work_done, first);
    }
}

static void on_work_done(void *context)
{
    vetting *const self = context;
    self->asking.who->checks--;
    offload_waiting(self->owner, self->asking.who);
    self->then(self);
}

static void run(vetting *self, bool quick, service_task *work, service_task *then)
{
    if (quick) {
        work(self);
        then(self);
        return;
    }
    self->work = work;
    self->then = then;
    STAILQ_INSERT_TAIL(&self->asking.who->checks_waiting, self, link);
    offload_waiting(self->owner, self->asking.who);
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
    if (!proposal_resolve(&self->job, &self->means, &self->why) && self->owner->stopping) {
        fail(&self->why, FAIL_UNAVAILABLE, NULL, "the daemon is stopping");
    }
}

static bool is_short(const vetting *self)
{
    return self->document == NULL && self->length <= QUICK_BYTES;
}

static void start_resolving(vetting *self)
{
    self->means.awaits_files = self->waits_for != 0;
    run(self, is_short(self) && !self->job.is_sweep && !self->job.reads_files, resolve, conclude);
}

static void on_inputs_found(void *context, json_t *rows, const failure *why)
{
    vetting *const self = context;
    reference_check check = {&self->owner->folders, self->document == NULL ? &self->asking : NULL,
                             self->means.paths, 0};
    self->why = *why;
    if (rows == NULL || !references_check(&check, rows, &self->why)) {
        conclude(self);
        return;
    }
    self->waits_for = check.waits_for;
    start_resolving(self);
}

static void read_keys(void *context)
{
    vetting *const self = context;
    proposal_read(&self->job, &self->owner->settings, &self->why);
}

static void on_keys_read(void *context)
{
    vetting *const self = context;
    resolver_open(&self->means, self->owner);
    if (self->why.code != FAIL_NONE) {
        conclude(self);
    } else if (json_object_size(self->job.references) > 0) {
        records_find_inputs(self->owner->store, self->job.references,
                            (store_listener){on_inputs_found, self});
    } else {
        start_resolving(self);
    }
}

static void parse(void *context)
{
    vetting *const self = context;
    self->parsed = json_read_object(self->text, self->length, &self->why);
}

static void on_parsed(void *context)
{
    vetting *const self = context;
    self->job =
        (proposal){.document = self->document != NULL ? self->document : self->parsed, .seed = self->seed};
    if (self->job.document == NULL) {
        conclude(self);
    } else {
        run(self, is_short(self) && !sweep_is_in(self->job.document), read_keys, on_keys_read);
    }
}

void vetting_start(vetting *self)
{
    if (self->document != NULL) {
        on_parsed(self);
    } else {
        run(self, is_short(self), parse, on_parsed);
    }
}

void vetting_clear(vetting *self)
{
    proposal_free(&self->job);
    json_decref(self->parsed);
    resolver_close(&self->means);
    self->why = (failure){0};
    self->waits_for = 0;
    self->parsed = NULL;
}
