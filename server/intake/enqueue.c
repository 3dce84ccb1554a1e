#include "server/intake/enqueue.h"

#include "protocol/base/portable.h"
#include "protocol/kinds/kinds.h"
#include "server/intake/dependents.h"

enum {
    CHILDREN_PER_STEP = 2000
};

static job_row new_row(const submission *self)
{
    return (job_row){
        .id = self->id, .who = self->caller->who, .kind = kind_named(self->record.kind), .is_new = true};
}

/* In steps, with a round trip to the store after each, so that other requests are served in between. */
static void release_children(void *context, json_t *rows, const failure *why)
{
    (void)rows;
    (void)why;
    submission *const self = context;
    const int64_t count = self->record.child_count;
    const int64_t end = lesser(self->children_released + CHILDREN_PER_STEP, count);
    job_row child = new_row(self);
    child.parent = self->id;
    for (; self->children_released < end; self->children_released++) {
        child.id = self->id + 1 + self->children_released;
        dependents_release_when_ready(self->intake->dependents, &child,
                                      &self->needs[self->children_released]);
    }
    if (end < count) {
        store_ping(self->intake->store, (store_listener){release_children, self});
    } else {
        self->on_finished(self);
    }
}

/* The queue learns of all the children at once, since any of them may be cancelled or awaited from now on. */
static void enqueue_sweep(submission *self)
{
    job_row parent = new_row(self);
    parent.children = self->record.child_count;
    queue_add(self->intake->queue, &parent);
    job_row child = new_row(self);
    child.parent = parent.id;
    for (child.id = parent.id + 1; child.id <= parent.id + parent.children; child.id++) {
        queue_add(self->intake->queue, &child);
    }
    release_children(self, NULL, NULL);
}

void submission_enqueue(submission *self)
{
    if (self->is_sweep) {
        enqueue_sweep(self);
        return;
    }
    job_row row = new_row(self);
    row.spec = submission_is_simple(self) ? self->record.spec : NULL;
    queue_add(self->intake->queue, &row);
    dependents_release_when_ready(self->intake->dependents, &row, self->needs);
    self->on_finished(self);
}
