/* GET and DELETE /v1/jobs/ID, and POST to its cancel, pin and unpin. */
#include "protocol/base/json_text.h"
#include "server/api/handlers.h"
#include "server/api/job_reply.h"
#include "server/api/query.h"
#include "server/api/rows.h"
#include "server/http/reply.h"
#include "server/store/deletions.h"
#include "server/store/records.h"

/* Access to a job that has ended is checked when its row is read. */
static bool may_access_queued_job(request *self)
{
    const user *const submitter = queue_user_of(self->api->queue, self->id);
    return submitter == NULL || may_access_job(self, submitter->name);
}

void handle_get_job(request *self)
{
    double seconds = 0;
    if (query_read_wait(self, &seconds) && may_access_queued_job(self)) {
        reply_with_job(self, seconds);
    }
}

void handle_cancel(request *self)
{
    if (may_access_queued_job(self)) {
        queue_cancel(self->api->queue, self->id);

        /* Long enough for even a job whose worker has hung to stop. */
        reply_with_cancelled_job(self, self->api->runtime->settings.hang_timeout + 5);
    }
}

static void on_pin_stored(void *context, json_t *rows, const failure *why)
{
    if (rows == NULL) {
        reply_problem(context, why);
    } else {
        reply_with_job(context, 0);
    }
}

static void set_pinned(request *self, bool is_pinned)
{
    records_set_pinned(self->api->store, self->id, caller_scope(&self->caller), is_pinned,
                       (store_listener){on_pin_stored, self});
}

void handle_pin(request *self)
{
    set_pinned(self, true);
}

void handle_unpin(request *self)
{
    set_pinned(self, false);
}

static void on_purged(void *context)
{
    reply_empty(context);
}

/* A sweep is hidden at once, but the reply waits until its children no longer count against the quota. */
static void on_job_deleted(void *context, json_t *rows, const failure *why)
{
    request *const self = context;
    const json_t *const row = row_or_refuse(self, "job", rows, why);
    if (row == NULL) {
        return;
    }
    cleanup_note_deleted(self->api->cleanup, rows);
    if (json_integer_at(row, "sweep") != 0) {
        cleanup_purge_sweep(self->api->cleanup, self->id, on_purged, self);
    } else {
        reply_empty(self);
    }
}

void handle_delete_job(request *self)
{
    deletions_delete_job(self->api->store, self->id, caller_scope(&self->caller),
                         (store_listener){on_job_deleted, self});
}
