#include "server/http/reply.h"

#include "protocol/base/json_text.h"
#include "protocol/base/memory.h"
#include "server/jobs/document.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum {
    RETRY_SECONDS = 60
};

/* Ends the text with a newline, for the sake of a terminal. */
static void reply_line(request *self, unsigned status, char *text, const char *media_type)
{
    const size_t length = strlen(text);
    text[length] = '\n';
    self->reply_bytes = length + 1;
    request_reply(self, status, MHD_create_response_from_buffer(length + 1, text, MHD_RESPMEM_MUST_FREE));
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
    request_reply(self, MHD_HTTP_NO_CONTENT,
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

json_t *row_or_refuse(request *self, const char *noun, json_t *rows, const failure *why)
{
    if (rows == NULL) {
        reply_problem(self, why);
    } else if (json_array_size(rows) == 0) {
        refuse(self, FAIL_NOT_FOUND, "there is no %s %" PRId64, noun, self->id);
    }
    return json_array_get(rows, 0);
}

void reply_list(request *self, const char *key, json_t *rows, const char *time_key, const failure *why)
{
    if (rows == NULL) {
        reply_problem(self, why);
        return;
    }
    for (size_t i = 0; i < json_array_size(rows); i++) {
        document_spell_time(json_array_get(rows, i), time_key);
    }
    reply_json(self, MHD_HTTP_OK, json_pack("{s:O}", key, rows));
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
