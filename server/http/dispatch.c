#include "server/http/dispatch.h"

#include "protocol/base/memory.h"
#include "protocol/base/portable.h"
#include "protocol/base/text.h"
#include "server/http/auth.h"
#include "server/http/memory.h"
#include "server/http/reply.h"
#include "server/http/router.h"

#include <stdlib.h>
#include <string.h>

enum {
    DRAIN_BYTES = 1 << 20,

    /* Many clients read no reply until they have sent their body, so this much of a refused one is read. */
    MAX_DISCARDED_BYTES = 64 << 20
};

/* Suspends the connection unless the handler replies or continues before it returns. */
static void call(request *self, request_handler *handler)
{
    if (self->http->runtime->stopping) {
        refuse(self, FAIL_UNAVAILABLE, "the daemon is stopping");
        return;
    }
    if (auth_refuse_if_revoked(self)) {
        return;
    }
    self->is_pending = true;
    handler(self);
    if (self->is_pending) {
        request_suspend(self);
    }
}

static const body_reader *reader_of(const request *self)
{
    return self->route != NULL ? self->route->body : NULL;
}

static int64_t max_body_length(const request *self)
{
    const body_reader *const reader = reader_of(self);
    return reader != NULL
               ? *(const int64_t *)((const char *)&self->http->runtime->settings + reader->limit_offset)
               : 0;
}

static bool check_length(request *self, int64_t length)
{
    if (length > max_body_length(self)) {
        refuse(self, FAIL_BODY_TOO_LARGE, "%s may be at most %s", reader_of(self)->noun,
               phrase_of_bytes((double)max_body_length(self)).text);
    }
    return self->response == NULL;
}

/* How much of the body can be in memory at once. */
static int64_t max_body_held(const request *self)
{
    const bool is_chunked = request_header(self, MHD_HTTP_HEADER_TRANSFER_ENCODING) != NULL;
    const int64_t whole = is_chunked ? max_body_length(self) : self->declared_length;
    return reader_of(self)->drain != NULL ? lesser(whole, DRAIN_BYTES + (int64_t)CONNECTION_BUFFER_BYTES)
                                          : whole;
}

static void on_authorized(request *self)
{
    const body_reader *const reader = reader_of(self);
    if (reader == NULL) {
        request_continue(self);
    } else if (check_length(self, self->declared_length)) {
        request_reserve(self, max_body_held(self), reader->begin != NULL ? reader->begin : request_continue);
    }
}

static void authorize(request *self)
{
    auth_begin(self, on_authorized);
}

static void begin(request *self, const char *method, const char *path)
{
    const char *const length = request_header(self, MHD_HTTP_HEADER_CONTENT_LENGTH);
    self->declared_length = length != NULL ? strtoll(length, NULL, 10) : -1;
    connection_reset_deadline(self->connection);
    failure why;
    if (!auth_check_source(self, &why)) {
        reply_problem(self, &why);
    } else if (router_find(self, method, path)) {
        call(self, authorize);
    }
}

static void receive_body(request *self, const char *bytes, size_t count)
{
    self->received += (int64_t)count;
    connection_extend_deadline(self->connection, count);
    if (self->response != NULL || reader_of(self) == NULL || !check_length(self, self->received)) {
        return;
    }
    if (self->body_length + count > self->body_capacity) {
        self->body_capacity = 2 * self->body_length + count;
        self->body = must_resize(self->body, self->body_capacity);
    }
    memcpy(self->body + self->body_length, bytes, count);
    self->body_length += count;
    if (reader_of(self)->drain != NULL && self->body_length >= DRAIN_BYTES) {
        call(self, reader_of(self)->drain);
    }
}

static void handle(request *self)
{
    const body_reader *const reader = reader_of(self);
    if (reader != NULL && reader->drain == NULL) {
        request_reserve_parsing(self, self->route->handle);
    } else {
        self->route->handle(self);
    }
}

static enum MHD_Result send_reply(request *self)
{
    /* Free all that was made from the body, so that a slow reader holds only the reply. */
    if (reader_of(self) != NULL) {
        request_set_context(self, NULL, NULL);
    }
    request_drop_body(self, self->reply_bytes);
    self->connection->deadline = 0; /* MHD times out a client that stops reading */
    return MHD_queue_response(self->mhd, self->status, self->response);
}

/*
 * MHD calls this once for the headers, once for each piece of the body, and once at the end. If the first
 * or the last call suspends the connection, it is repeated on resuming. Only those two can queue a reply, and
 * a reply from the first closes the connection, so that is done only to avoid receiving a refused body.
 */
enum MHD_Result dispatch_request(void *context, struct MHD_Connection *mhd, const char *path,
                                 const char *method, const char *version, const char *bytes, size_t *count,
                                 void **state)
{
    (void)version;
    const dispatcher *const owner = context;
    request *self = *state;
    if (self == NULL) {
        *state = self = must_allocate(sizeof *self);
        *self = (request){
            .http = owner->http,
            .api = owner->http->api,
            .connection = MHD_get_connection_info(mhd, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context,
            .mhd = mhd,
            .poller = owner->poller};
        begin(self, method, path);
    }
    if (self->is_suspended) {
        return MHD_YES;
    }
    if (!self->is_past_headers) {
        self->is_past_headers = true;
        const bool skips_body = request_header(self, MHD_HTTP_HEADER_EXPECT) != NULL ||
                                self->declared_length > MAX_DISCARDED_BYTES;
        return self->response != NULL && skips_body ? send_reply(self) : MHD_YES;
    }
    if (*count > 0) {
        receive_body(self, bytes, *count);
        *count = 0;
        const int64_t allowed = self->caller.who != NULL ? max_body_length(self) : 0;
        return self->received - MAX_DISCARDED_BYTES <= allowed ? MHD_YES : MHD_NO;
    }
    if (self->response == NULL) {
        call(self, handle);
    }
    return self->is_suspended ? MHD_YES : send_reply(self);
}

void dispatch_request_ended(void *context, struct MHD_Connection *mhd, void **state,
                            enum MHD_RequestTerminationCode reason)
{
    (void)context;
    (void)mhd;
    (void)reason;
    request *const self = *state;
    if (self == NULL) {
        return;
    }
    auth_end(self);
    connection_reset_deadline(self->connection);
    request_set_context(self, NULL, NULL);
    if (self->response != NULL) {
        MHD_destroy_response(self->response);
    }
    request_drop_body(self, 0);
    free(self);
    *state = NULL;
}
