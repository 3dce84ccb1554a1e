/* GET /v1/events. The connection is suspended whenever there is nothing to send. */
#include "protocol/base/json_text.h"
#include "protocol/base/memory.h"
#include "protocol/base/portable.h"
#include "protocol/kinds/kinds.h"
#include "server/api/handlers.h"
#include "server/api/query.h"
#include "server/api/rows.h"
#include "server/http/reply.h"
#include "server/jobs/queue.h"
#include "server/store/records.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_BYTES_BEHIND = 1 << 20,
    MAX_USER_BYTES_BEHIND = 16 << 20, /* in all of one user's streams */
    BLOCK_BYTES = 16 << 10,
    KEEP_ALIVE_MS = 15000 /* for proxies, and to find out that a client has vanished */
};

typedef struct {
    request *req;
    subscriber subscription;
    char *unsent;
    size_t length;
    size_t capacity;
    bool is_over; /* once that has been sent */

    uv_timer_t keep_alive;
    uv_poll_t hang_up; /* MHD does not watch a suspended connection */
    int open_handles;
} event_stream;

/* Takes bytes off the front. An emptied buffer that had grown large is given back. */
static void drop_unsent(event_stream *self, size_t count)
{
    self->req->caller.who->unsent_event_bytes -= count;
    self->length -= count;
    if (self->length > 0) {
        memmove(self->unsent, self->unsent + count, self->length);
    } else if (self->capacity > BLOCK_BYTES) {
        free(self->unsent);
        self->unsent = NULL;
        self->capacity = 0;
    }
}

static bool is_too_far_behind(const event_stream *self, size_t more)
{
    const size_t behind = self->length + more;
    const size_t user_behind = self->req->caller.who->unsent_event_bytes + more;
    return behind > MAX_BYTES_BEHIND || (behind > BLOCK_BYTES && user_behind > MAX_USER_BYTES_BEHIND);
}

static void finish(void *context)
{
    event_stream *const self = context;
    self->is_over = true;
    request_continue(self->req);
}

static void abort_stream(void *context)
{
    event_stream *const self = context;
    drop_unsent(self, self->length);
    finish(self);
}

static void send_text(void *context, const char *text, bool is_last_of_job)
{
    event_stream *const self = context;
    const size_t length = strlen(text);
    if (self->is_over) {
        return;
    }
    if (!caller_check_token(&self->req->caller, &(failure){0})) {
        abort_stream(self); /* it has expired, which unlike a revocation nothing announces */
        return;
    }
    if (is_too_far_behind(self, length)) {
        connection_shut_down(self->req->connection);
        abort_stream(self);
        return;
    }
    if (self->length + length >= self->capacity) {
        self->capacity = 2 * (self->length + length);
        self->unsent = must_resize(self->unsent, self->capacity);
    }
    memcpy(self->unsent + self->length, text, length + 1);
    self->length += length;
    self->req->caller.who->unsent_event_bytes += length;
    self->is_over = is_last_of_job && self->subscription.job != 0;
    request_continue(self->req);
}

static ssize_t read_stream(void *context, uint64_t position, char *bytes, size_t room)
{
    (void)position;
    event_stream *const self = context;
    if (self->length == 0 && (self->is_over || self->req->api->runtime->stopping)) {
        return MHD_CONTENT_READER_END_OF_STREAM;
    }
    if (self->length == 0) {
        request_suspend(self->req);
        return 0;
    }
    const size_t count = (size_t)lesser((int64_t)room, (int64_t)self->length);
    memcpy(bytes, self->unsent, count);
    drop_unsent(self, count);
    return (ssize_t)count;
}

static void on_keep_alive(uv_timer_t *timer)
{
    send_text(timer->data, ":\n\n", false);
}

static void on_hang_up(uv_poll_t *poll, int status, int events)
{
    (void)status;
    (void)events;
    uv_poll_stop(poll);
    finish(poll->data);
}

static void on_closed(uv_handle_t *handle)
{
    event_stream *const self = handle->data;
    if (--self->open_handles == 0) {
        free(self->unsent);
        free(self);
    }
}

static void release(void *context)
{
    event_stream *const self = context;
    monitor_unsubscribe(&self->subscription);
    drop_unsent(self, self->length);
    if (self->open_handles > 1) {
        uv_close((uv_handle_t *)&self->hang_up, on_closed);
    }
    uv_close((uv_handle_t *)&self->keep_alive, on_closed);
}

static void open_stream(request *req, const job_event *current)
{
    event_stream *const self = must_allocate(sizeof *self);
    *self = (event_stream){.req = req,
                           .subscription = {req->caller, req->id, send_text, finish, self},
                           .keep_alive.data = self,
                           .hang_up.data = self,
                           .open_handles = 1};
    request_set_context(req, self, release);
    req->interrupt = abort_stream;
    req->interrupt_context = self;
    uv_timer_init(&req->api->runtime->loop, &self->keep_alive);
    uv_timer_start(&self->keep_alive, on_keep_alive, KEEP_ALIVE_MS, KEEP_ALIVE_MS);
    if (uv_poll_init_socket(&req->api->runtime->loop, &self->hang_up, req->connection->socket) == 0) {
        uv_poll_start(&self->hang_up, UV_DISCONNECT, on_hang_up);
        self->open_handles++;
    }
    reply_response(req, MHD_HTTP_OK,
                   MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, BLOCK_BYTES, read_stream, self, NULL));
    reply_header(req, MHD_HTTP_HEADER_CONTENT_TYPE, "text/event-stream");
    reply_header(req, MHD_HTTP_HEADER_CACHE_CONTROL, "no-store");
    reply_header(req, "X-Accel-Buffering", "no"); /* for nginx in front */
    send_text(self, ":\n\n", false);              /* tells the client that the stream is open */
    monitor_subscribe(req->api->monitor, &self->subscription, current);
}

static void on_job_read(void *context, json_t *rows, const failure *why)
{
    request *const req = context;
    const json_t *const row = job_row_or_refuse(req, rows, why);
    if (row == NULL) {
        return;
    }
    /* The queue has moved on since the row was read, unless the job has ended. */
    job_event current = {.id = req->id,
                         .parent = json_integer_at(row, "parent"),
                         .kind = kind_named(json_string_at(row, "kind")),
                         .who = users_find(req->api->users, json_string_at(row, "user")),
                         .state = job_state_named(json_string_at(row, "state")),
                         .attempts = (int)json_integer_at(row, "attempts"),
                         .progress = json_number_at(row, "progress"),
                         .outcome = row};
    queue_update_event(req->api->queue, &current);
    open_stream(req, &current);
}

void handle_events(request *self)
{
    failure why;
    if (!query_read_positive(self, "job", INT64_MAX, &self->id, &why)) {
        reply_problem(self, &why);
    } else if (self->id != 0) {
        records_get_summary(self->api->store, self->id, (store_listener){on_job_read, self});
    } else {
        open_stream(self, NULL);
    }
}
