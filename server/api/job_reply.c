#include "server/api/job_reply.h"

#include "protocol/base/clock.h"
#include "protocol/base/json_text.h"
#include "protocol/base/memory.h"
#include "server/api/context.h"
#include "server/api/job_document.h"
#include "server/api/long_poll.h"
#include "server/api/query.h"
#include "server/api/rows.h"
#include "server/http/memory.h"
#include "server/http/reply.h"
#include "server/store/records.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum {
    MAX_UNRESERVED_BYTES = 16 << 10, /* a job with no more text than this is read without reserving memory */
    COPIES_OF_JOB = 2                /* the row and the reply */
};

typedef enum {
    REPLY_TO_GET,
    REPLY_TO_SUBMIT,
    REPLY_TO_CANCEL
} reply_type;

/* The request's context. */
typedef struct {
    reply_type type;
    bool has_waited;
    double deadline;  /* of the wait, by clock_seconds */
    bool expects_end; /* the job is read right after its end was sent to the store */
    int64_t max_text_bytes;
    job_row_handler *on_row;
} job_reply;

static void add_location(request *self)
{
    reply_header(self, MHD_HTTP_HEADER_LOCATION, "/v1/jobs/%" PRId64, self->id);
}

static void reply_with_row(request *self, json_t *row)
{
    const job_reply *const state = self->context;
    const bool has_ended = json_integer_at(row, "finished_at") != 0;

    /* A cancellation is stored only when the job ends, so until then a restart would resume the job. */
    if (state->type == REPLY_TO_CANCEL && !has_ended && self->api->runtime->stopping) {
        refuse(self, FAIL_UNAVAILABLE, "the daemon is stopping; cancel job %" PRId64 " again once it is back",
               self->id);
        return;
    }
    queue_update_row(self->api->queue, row);
    document_reply reply = {MHD_HTTP_OK, json_incref(row), document_write,
                            .is_large = state->max_text_bytes > MAX_UNRESERVED_BYTES};
    if (state->type == REPLY_TO_SUBMIT) {
        /* A small job may end before it is read back, but a client that did not wait still gets 202. */
        reply.status = state->has_waited && has_ended ? MHD_HTTP_OK : MHD_HTTP_ACCEPTED;
        reply.add_headers = add_location;
    }
    reply_document(self, reply);
}

static void read_job(request *self);
static void wait_for_end(request *self, double seconds);

static void on_measured(void *context, json_t *rows, const failure *why)
{
    request *const self = context;
    job_reply *const state = self->context;
    const json_t *const summary = job_row_or_refuse(self, rows, why);
    if (summary != NULL) {
        state->max_text_bytes = json_integer_at(summary, "text_bytes");
        request_reserve(self, COPIES_OF_JOB * state->max_text_bytes, read_job);
    }
}

static void on_job_read(void *context, json_t *rows, const failure *why)
{
    request *const self = context;
    if (rows != NULL && json_array_size(rows) == 0) {
        /* It is larger than the memory reserved for it, or there is no such job. */
        records_get_summary(self->api->store, self->id, (store_listener){on_measured, self});
        return;
    }
    json_t *const row = job_row_or_refuse(self, rows, why);
    const job_reply *const state = self->context;
    if (row == NULL) {
        return;
    }
    if (state->expects_end && json_integer_at(row, "finished_at") == 0) {
        /* The store could not write the end, and will try again. */
        wait_for_end(self, fmax(state->deadline - clock_seconds(), 0));
    } else {
        state->on_row(self, row);
    }
}

static void read_job(request *self)
{
    const job_reply *const state = self->context;
    records_get_job(self->api->store, self->id, state->max_text_bytes, (store_listener){on_job_read, self});
}

static void read_ending_job(request *self)
{
    job_reply *const state = self->context;
    state->expects_end = true;
    read_job(self);
}

/* The wait may be long, so the request holds no memory meanwhile. */
static void wait_for_end(request *self, double seconds)
{
    job_reply *const state = self->context;
    state->expects_end = false;
    state->max_text_bytes = MAX_UNRESERVED_BYTES;
    request_drop_body(self, 0);
    long_poll_start(self, seconds, read_job, read_ending_job);
}

static void wait_and_read(request *self, reply_type type, double seconds, job_row_handler *on_row)
{
    job_reply *const state = must_allocate(sizeof *state);
    *state =
        (job_reply){type, .has_waited = seconds > 0, .deadline = clock_seconds() + seconds, .on_row = on_row};
    request_set_context(self, state, free); /* which frees a submission */
    wait_for_end(self, seconds);
}

void reply_with_job(request *self, double wait_seconds)
{
    wait_and_read(self, REPLY_TO_GET, wait_seconds, reply_with_row);
}

void read_job_row(request *self, job_row_handler *on_row)
{
    wait_and_read(self, REPLY_TO_GET, 0, on_row);
}

void reply_with_cancelled_job(request *self, double wait_seconds)
{
    wait_and_read(self, REPLY_TO_CANCEL, wait_seconds, reply_with_row);
}

static void reply_with_estimate(request *self, const submission *valid)
{
    const bool is_resolved = !valid->resolver.awaits_files;
    json_t *const estimate = json_pack("{s:O, s:o?, s:o?, s:o*}", "spec", valid->spec, "memory_bytes",
                                       is_resolved ? json_integer(valid->memory_bytes) : NULL, "output_bytes",
                                       is_resolved ? json_integer(valid->record.bytes) : NULL, "children",
                                       valid->is_sweep ? json_integer(valid->record.child_count) : NULL);
    reply_document(self, (document_reply){MHD_HTTP_OK, estimate, .is_large = !submission_is_short(valid)});
}

void reply_to_submission(submission *self)
{
    request *const req = self->context;
    double wait_seconds = 0;
    if (self->why.code != FAIL_NONE) {
        reply_problem(req, &self->why);
    } else if (self->is_dry_run) {
        reply_with_estimate(req, self);
    } else if (query_read_wait(req, &wait_seconds)) {
        req->id = self->id;
        wait_and_read(req, REPLY_TO_SUBMIT, wait_seconds, reply_with_row);
    }
}
