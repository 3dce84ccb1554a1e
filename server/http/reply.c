#include "server/http/reply.h"

#include "protocol/base/json_text.h"
#include "protocol/base/memory.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum {
    RETRY_SECONDS = 60
};

void reply_response(request *self, unsigned status, struct MHD_Response *response)
{
    if (response == NULL) {
        abort(); /* out of memory */
    }
    self->status = status;
    self->http->responses[status]++;
    self->response = response;
    reply_header(self, MHD_HTTP_HEADER_X_CONTENT_TYPE_OPTIONS, "nosniff");
    request_continue(self);
}

/* Ends the text with a newline, for the sake of a terminal. */
static void reply_line(request *self, unsigned status, char *text, const char *media_type)
{
    const size_t length = strlen(text);
    text[length] = '\n';
    self->reply_bytes = length + 1;
    reply_response(self, status, MHD_create_response_from_buffer(length + 1, text, MHD_RESPMEM_MUST_FREE));
    reply_header(self, MHD_HTTP_HEADER_CONTENT_TYPE, "%s", media_type);
}

void reply_text(request *self, unsigned status, char *text)
{
    reply_line(self, status, text, "application/json");
}

void reply_json(request *self, unsigned status, json_t *document)
{
    reply_text(self, status, json_write(document));
    json_decref(document);
}

void reply_empty(request *self)
{
    reply_response(self, MHD_HTTP_NO_CONTENT,
                   MHD_create_response_from_buffer(0, NULL, MHD_RESPMEM_PERSISTENT));
}

void reply_problem(request *self, const failure *why)
{
    const int status = failure_status(why->code);
    json_t *const problem =
        json_pack("{s:s, s:i, s:s, s:s, s:s?}", "title", MHD_get_reason_phrase_for((unsigned)status),
                  "status", status, "code", failure_name(why->code), "detail", why->detail, "field",
                  why->field[0] != '\0' ? why->field : NULL);
    reply_line(self, (unsigned)status, json_write(problem), "application/problem+json");
    json_decref(problem);
    if (status == MHD_HTTP_TOO_MANY_REQUESTS) {
        reply_header(self, MHD_HTTP_HEADER_RETRY_AFTER, "%d", RETRY_SECONDS);
    } else if (status == MHD_HTTP_UNAUTHORIZED) {
        reply_header(self, MHD_HTTP_HEADER_WWW_AUTHENTICATE, "Bearer realm=\"gpusimd\"");
    }
}

void refuse(request *self, failure_code code, const char *format, ...)
{
    failure why;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(why.detail, sizeof why.detail, format, arguments);
    va_end(arguments);
    fail(&why, code, NULL, "%s", why.detail);
    reply_problem(self, &why);
}

typedef struct {
    request *req;
    document_reply reply;
    char *text;
} serialisation;

static void serialise(void *context)
{
    serialisation *const self = context;
    json_t *const document = self->reply.source;
    self->text = self->reply.serialise != NULL ? self->reply.serialise(document) : json_write(document);
}

static void on_serialised(void *context)
{
    serialisation *const self = context;
    json_decref(self->reply.source); /* on the loop, which may hold another reference */
    reply_text(self->req, self->reply.status, self->text);
    if (self->reply.add_headers != NULL) {
        self->reply.add_headers(self->req);
    }
    free(self);
}

void reply_document(request *self, document_reply reply)
{
    serialisation *const task = must_allocate(sizeof *task);
    *task = (serialisation){self, reply, NULL};
    if (reply.is_large) {
        runtime_offload_for(self->http->runtime, self->caller.who->number, POOL_REPLIES, serialise,
                            on_serialised, task);
    } else {
        serialise(task);
        on_serialised(task);
    }
}

void reply_header(request *self, const char *name, const char *format, ...)
{
    char value[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(value, sizeof value, format, arguments);
    va_end(arguments);
    MHD_add_response_header(self->response, name, value);
}
