/*
 * A sweep goes into the store a page at a time, hidden until the last commit shows it whole. Its children
 * then join the scheduler a page at a time too, so that other requests are served in between.
 */
#include "server/jobs/accepting.h"

#include "protocol/base/json_text.h"
#include "protocol/base/memory.h"
#include "protocol/base/portable.h"
#include "server/jobs/cleanup.h"
#include "server/jobs/dependents.h"

#include <stdlib.h>

enum {
    ADMITTED_PER_PAGE = 2000
};

typedef struct {
    service *owner;
    user *who;
    const proposal *job;
    bool is_plain; /* short, and naming no file */
    acceptance_listener listener;
    int64_t id;
    size_t pages_stored;
    int64_t children_admitted;
    failure why;
} acceptance;

static void conclude(void *context)
{
    acceptance *const self = context;
    self->listener.callback(self->listener.context, self->why.code == FAIL_NONE ? self->id : 0, &self->why);
    free(self);
}

/* The queue counts them itself from here on, if it gets them. */
static void stop_counting(const acceptance *self)
{
    self->who->queued -= proposal_job_count(self->job);
}

static void give_up(acceptance *self, const failure *why)
{
    stop_counting(self);
    self->why = *why;
    if (self->id != 0) {
        cleanup_purge_sweep(self->owner->cleanup, self->id, conclude, self);
    } else {
        conclude(self);
    }
}

static job_row new_row(const acceptance *self)
{
    return (job_row){
        .id = self->id, .who = self->who, .kind = kind_named(self->job->record.kind), .is_new = true};
}

static void admit_children(void *context, json_t *rows, const failure *why)
{
    (void)rows;
    (void)why;
    acceptance *const self = context;
    const int64_t count = self->job->record.child_count;
    const int64_t end = lesser(self->children_admitted + ADMITTED_PER_PAGE, count);
    job_row child = new_row(self);
    child.parent = self->id;
    for (; self->children_admitted < end; self->children_admitted++) {
        child.id = self->id + 1 + self->children_admitted;
        dependents_admit(self->owner->dependents, &child, &self->job->needs[self->children_admitted]);
    }
    if (end < count) {
        store_ping(self->owner->store, (store_listener){admit_children, self});
    } else {
        conclude(self);
    }
}

/* The queue learns of all the children at once, since any of them may be cancelled or awaited from now on. */
static void on_sweep_shown(void *context, json_t *rows, const failure *why)
{
    acceptance *const self = context;
    if (rows == NULL) {
        give_up(self, why);
        return;
    }
    stop_counting(self);
    job_row parent = new_row(self);
    parent.children = self->job->record.child_count;
    queue_add(self->owner->queue, &parent);
    job_row child = new_row(self);
    child.parent = parent.id;
    for (child.id = parent.id + 1; child.id <= parent.id + parent.children; child.id++) {
        queue_add(self->owner->queue, &child);
    }
    admit_children(self, rows, why);
}

static void store_next_page(void *context, json_t *rows, const failure *why)
{
    acceptance *const self = context;
    const new_job *const record = &self->job->record;
    if (rows == NULL) {
        give_up(self, why);
    } else if (self->owner->stopping) {
        fail(&self->why, FAIL_UNAVAILABLE, NULL, "the daemon is stopping");
        give_up(self, &self->why);
    } else if (self->pages_stored < record->page_count) {
        records_add_children(self->owner->store, self->id, &record->pages[self->pages_stored++],
                             (store_listener){store_next_page, self});
    } else {
        records_show_sweep(self->owner->store, self->id, record, (store_listener){on_sweep_shown, self});
    }
}

static void on_job_added(void *context, json_t *rows, const failure *why)
{
    acceptance *const self = context;
    if (rows == NULL) {
        give_up(self, why);
        return;
    }
    self->id = json_integer_at(json_array_get(rows, 0), "id");
    if (self->job->is_sweep) {
        store_next_page(self, rows, why);
        return;
    }
    stop_counting(self);
    job_row row = new_row(self);
    row.spec = self->is_plain ? self->job->spec : NULL;
    dependents_enqueue(self->owner->dependents, &row, self->job->needs);
    conclude(self);
}

void accepting_start(const vetting *checked, acceptance_listener listener)
{
    acceptance *const self = must_allocate(sizeof *self);
    *self = (acceptance){.owner = checked->owner,
                         .who = checked->asking.who,
                         .job = &checked->job,
                         .is_plain = vetting_is_quick(checked),
                         .listener = listener};
    self->who->queued += proposal_job_count(self->job);
    records_add_job(self->owner->store, &self->job->record, (store_listener){on_job_added, self});
}
