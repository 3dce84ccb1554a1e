#include "server/jobs/dependents.h"

#include "protocol/json_text.h"
#include "protocol/memory.h"
#include "server/jobs/queue.h"
#include "server/jobs/vetting.h"

#include <stdlib.h>

typedef struct dependent {
    dependents *owner;
    int64_t id;
    user *who;
    watcher producer;
    STAILQ_ENTRY(dependent) link;
} dependent;

struct dependents {
    service *owner;
    STAILQ_HEAD(, dependent) due;
    dependent *current;
    vetting check; /* of the current one */
};

static void check_next(dependents *self);

static void make_due(void *context)
{
    dependent *const waiting = context;
    STAILQ_INSERT_TAIL(&waiting->owner->due, waiting, link);
    check_next(waiting->owner);
}

/* Ends the check, and returns the job that it was of. */
static dependent *take_current(dependents *self)
{
    dependent *const checked = self->current;
    self->current = NULL;
    vetting_clear(&self->check);
    json_decref(self->check.document);
    self->check.document = NULL;
    return checked;
}

static void reject_current(dependents *self, failure why)
{
    if (why.code == FAIL_QUOTA) {
        why.code = FAIL_STORAGE;
    } else if (why.code == FAIL_UNSUPPORTED || why.code == FAIL_TOO_LARGE) {
        why.code = FAIL_INVALID;
    }
    if (why.code != FAIL_UNAVAILABLE) {
        queue_reject(self->owner->queue, self->current->id, &why);
    }
    free(take_current(self));
    check_next(self);
}

static void on_recorded(void *context, json_t *rows, const failure *why)
{
    dependents *const self = context;
    if (rows == NULL) {
        reject_current(self, *why);
        return;
    }
    queue_release(self->owner->queue, self->current->id, self->check.job.needs);
    free(take_current(self));
    check_next(self);
}

static void on_vetted(void *context)
{
    dependents *const self = context;
    const int64_t producer = self->check.waits_for;
    if (self->check.why.code != FAIL_NONE) {
        reject_current(self, self->check.why);
    } else if (producer == 0) {
        records_resolve_job(self->owner->store, self->current->id, &self->check.job.record,
                            (store_listener){on_recorded, self});
    } else {
        dependent *const waiting = take_current(self);
        if (!queue_watch(self->owner->queue, producer, &waiting->producer)) {
            make_due(waiting); /* the producer has ended since it was looked up */
        }
        check_next(self);
    }
}

static void on_loaded(void *context, json_t *rows, const failure *why)
{
    dependents *const self = context;
    if (json_array_size(rows) == 0) {
        reject_current(self, *why);
        return;
    }
    const json_t *const row = json_array_get(rows, 0);
    const bool has_seed = json_is_integer(json_object_get(row, "seed"));
    self->check.asking.who = self->current->who;
    self->check.document = records_spec_of(row);
    self->check.seed = (seed_field){has_seed ? DEFAULTED : ABSENT, (uint64_t)json_integer_at(row, "seed")};
    vetting_start(&self->check);
}

static void check_next(dependents *self)
{
    while (self->current == NULL && !STAILQ_EMPTY(&self->due) && !self->owner->stopping) {
        dependent *const first = STAILQ_FIRST(&self->due);
        STAILQ_REMOVE_HEAD(&self->due, link);
        if (queue_holds(self->owner->queue, first->id)) {
            self->current = first;
            records_load_order(self->owner->store, first->id, (store_listener){on_loaded, self});
        } else {
            free(first);
        }
    }
}

void dependents_enqueue(dependents *self, const job_row *row, const job_needs *needs)
{
    queue_add(self->owner->queue, row);
    if (row->children > 0) {
        return;
    }
    if (needs->is_known) {
        queue_release(self->owner->queue, row->id, needs);
        return;
    }
    dependent *const waiting = must_allocate(sizeof *waiting);
    *waiting = (dependent){
        .owner = self, .id = row->id, .who = row->who, .producer = {.on_end = make_due, .context = waiting}};
    make_due(waiting);
}

dependents *dependents_open(service *owner)
{
    dependents *const self = must_allocate(sizeof *self);
    *self = (dependents){.owner = owner, .check = {.owner = owner, .on_vetted = on_vetted, .context = self}};
    STAILQ_INIT(&self->due);
    return self;
}

/* Stopping the queue has made them all due. */
void dependents_close(dependents *self)
{
    while (!STAILQ_EMPTY(&self->due)) {
        dependent *const first = STAILQ_FIRST(&self->due);
        STAILQ_REMOVE_HEAD(&self->due, link);
        free(first);
    }
    free(self);
}
