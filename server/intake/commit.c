/*
 * A job is stored in one commit. A sweep is stored a page at a time, so that other requests are served in
 * between, and stays hidden until a last commit publishes it whole.
 */
#include "server/intake/commit.h"

#include "protocol/base/json_text.h"
#include "server/intake/enqueue.h"

/* Jobs count against their user's max_queued while they are being stored. Afterwards the queue counts them.
 */
static void count_as_queued(const submission *self, int sign)
{
    self->caller->who->queued += sign * submission_job_count(self);
}

static void report_failure(void *context)
{
    submission *const self = context;
    if (self->why.code == FAIL_CONFLICT) {
        self->on_conflict(self);
    } else {
        self->on_finished(self);
    }
}

static void roll_back(submission *self, const failure *why)
{
    count_as_queued(self, -1);
    self->why = *why;
    if (self->id != 0) {
        cleanup_purge_sweep(self->intake->cleanup, self->id, report_failure, self);
    } else {
        report_failure(self);
    }
}

static void on_committed(void *context, json_t *rows, const failure *why)
{
    submission *const self = context;
    if (rows == NULL) {
        roll_back(self, why);
        return;
    }
    count_as_queued(self, -1);
    submission_enqueue(self);
}

static void store_next_page(void *context, json_t *rows, const failure *why)
{
    submission *const self = context;
    const new_job *const record = &self->record;
    if (rows == NULL) {
        roll_back(self, why);
    } else if (self->intake->runtime->stopping) {
        failure stopping;
        fail(&stopping, FAIL_UNAVAILABLE, NULL, "the daemon is stopping");
        roll_back(self, &stopping);
    } else if (self->pages_stored < record->page_count) {
        new_jobs_add_children(self->intake->store, self->id, &record->pages[self->pages_stored++],
                              (store_listener){store_next_page, self});
    } else {
        new_jobs_publish_sweep(self->intake->store, self->id, record, (store_listener){on_committed, self});
    }
}

static void on_job_added(void *context, json_t *rows, const failure *why)
{
    submission *const self = context;
    self->id = json_integer_at(json_array_get(rows, 0), "id");
    if (self->is_sweep) {
        store_next_page(self, rows, why);
    } else {
        on_committed(self, rows, why);
    }
}

void submission_commit(submission *self)
{
    self->record.idempotency_key = self->idempotency_key;
    self->record.body_digest = self->idempotency_key != NULL ? self->body_digest.text : NULL;
    count_as_queued(self, 1);
    new_jobs_add(self->intake->store, &self->record, (store_listener){on_job_added, self});
}
