#include "server/api/jobs.h"

#include "protocol/base/json_text.h"
#include "protocol/base/number.h"
#include "server/api/handlers.h"
#include "server/api/waiting.h"
#include "server/http/large_reply.h"
#include "server/http/memory.h"
#include "server/http/reply.h"
#include "server/jobs/cleanup.h"
#include "server/jobs/document.h"
#include "server/jobs/queue.h"
#include "server/store/deletions.h"
#include "server/store/records.h"

#include <inttypes.h>

enum {
    MAX_UNMEASURED = 16 << 10, /* a job with no more text than this is read without reserving memory */
    COPIES_OF_JOB = 2          /* the row and the reply */
};

static bool may_touch(request *self, const char *owner)
{
    failure why;
    const bool is_allowed = caller_check(&self->asking, owner, "job", self->id, &why);
    if (!is_allowed) {
        reply_problem(self, &why);
    }
    return is_allowed;
}

/* A job that has ended is checked when its row is read. */
static bool may_touch_unended(request *self)
{
    const user *const owner = queue_user_of(self->owner->queue, self->id);
    return owner == NULL || may_touch(self, owner->name);
}

json_t *job_row_or_refuse(request *self, json_t *rows, const failure *why)
{
    json_t *const row = row_or_refuse(self, "job", rows, why);
    return row != NULL && may_touch(self, json_string_at(row, "user")) ? row : NULL;
}

static bool has_ended(const json_t *row)
{
    return json_integer_at(row, "finished_at") != 0;
}

static void reply_with_row(request *self, json_t *row, unsigned status, request_handler *add_headers)
{
    queue_update_row(self->owner->queue, row);
    const bool is_large = self->max_job_bytes > MAX_UNMEASURED;
    reply_by_plan(self, (reply_plan){status, json_incref(row), document_write, is_large, add_headers});
}

static void read_within_reserve(request *self);

static void on_measured(void *context, json_t *rows, const failure *why)
{
    request *const self = context;
    const json_t *const summary = job_row_or_refuse(self, rows, why);
    if (summary != NULL) {
        self->max_job_bytes = json_integer_at(summary, "text_bytes");
        request_reserve(self, COPIES_OF_JOB * self->max_job_bytes, read_within_reserve);
    }
}

static void on_read(void *context, json_t *rows, const failure *why)
{
    request *const self = context;
    if (rows != NULL && json_array_size(rows) == 0) {
        /* It is larger than was reserved for, or there is no such job. */
        records_get_summary(self->owner->store, self->id, (store_listener){on_measured, self});
        return;
    }
    json_t *const row = job_row_or_refuse(self, rows, why);
    if (row != NULL) {
        self->on_job_read(self, row);
    }
}

static void read_within_reserve(request *self)
{
    records_get_job(self->owner->store, self->id, self->max_job_bytes, (store_listener){on_read, self});
}

/* Calls `then` with the whole row of the request's job, or refuses the request. */
static void read_job(request *self, void (*then)(request *self, json_t *row))
{
    self->on_job_read = then;
    self->max_job_bytes = MAX_UNMEASURED;
    read_within_reserve(self);
}

static void on_job_read(request *self, json_t *row)
{
    reply_with_row(self, row, MHD_HTTP_OK, NULL);
}

static void reply_with_job(request *self)
{
    read_job(self, on_job_read);
}

static void add_location(request *self)
{
    reply_header(self, MHD_HTTP_HEADER_LOCATION, "/v1/jobs/%" PRId64, self->id);
}

static void on_submitted_job_read(request *self, json_t *row)
{
    /* A small job may end before it is read back, but one who did not wait still gets 202. */
    double seconds = 0;
    const bool has_waited = waiting_read_seconds(self, &seconds) && seconds > 0;
    reply_with_row(self, row, has_waited && has_ended(row) ? MHD_HTTP_OK : MHD_HTTP_ACCEPTED, add_location);
}

void reply_with_submitted_job(request *self)
{
    read_job(self, on_submitted_job_read);
}

void handle_get_job(request *self)
{
    double seconds = 0;
    if (waiting_read_seconds(self, &seconds) && may_touch_unended(self)) {
        waiting_start(self, seconds, reply_with_job);
    }
}

/* Only its end puts a cancel on the disk, so a job that has not ended may go on at the next start. */
static void on_cancelled_job_read(request *self, json_t *row)
{
    if (!has_ended(row) && self->owner->stopping) {
        refuse(self, FAIL_UNAVAILABLE, "the daemon is stopping; cancel job %" PRId64 " again once it is back",
               self->id);
    } else {
        reply_with_row(self, row, MHD_HTTP_OK, NULL);
    }
}

static void reply_with_cancelled_job(request *self)
{
    read_job(self, on_cancelled_job_read);
}

/* Even a job whose worker has hung has stopped by the end of this wait. */
void handle_cancel(request *self)
{
    if (may_touch_unended(self)) {
        queue_cancel(self->owner->queue, self->id);
        waiting_start(self, self->owner->settings.hang_timeout + 5, reply_with_cancelled_job);
    }
}

static void on_purged(void *context)
{
    reply_empty(context);
}

/* A sweep is out of sight already, but the reply waits for its children's share of the quota to be free. */
static void on_job_deleted(void *context, json_t *rows, const failure *why)
{
    request *const self = context;
    const json_t *const row = row_or_refuse(self, "job", rows, why);
    if (row == NULL) {
        return;
    }
    cleanup_note_deleted(self->owner->cleanup, rows);
    if (json_integer_at(row, "sweep") != 0) {
        cleanup_purge_sweep(self->owner->cleanup, self->id, on_purged, self);
    } else {
        reply_empty(self);
    }
}

void handle_delete_job(request *self)
{
    deletions_delete_job(self->owner->store, self->id, caller_scope(&self->asking),
                         (store_listener){on_job_deleted, self});
}

bool read_positive_parameter(const request *self, const char *key, int64_t most, int64_t *value, failure *why)
{
    const char *const text = request_query(self, key);
    whole_number number;
    if (text == NULL) {
        return true;
    }
    if (number_read_whole(text, &number) != NUMBER_OK || number.negative || number.magnitude == 0 ||
        number.magnitude > (uint64_t)most) {
        return fail(why, FAIL_INVALID, NULL, "%s must be a whole number from 1 to %" PRId64 ", not \"%.60s\"",
                    key, most, text);
    }
    *value = (int64_t)number.magnitude;
    return true;
}
