/* The forms that a reply takes. */
#pragma once

#include "server/http/request.h"

/* Takes the response, whose headers may be added to until control returns to the event loop. */
void reply_response(request *self, unsigned status, struct MHD_Response *response);

/* Takes `text`, which is JSON. */
void reply_text(request *self, unsigned status, char *text);

/* Takes the reference to `document`. */
void reply_json(request *self, unsigned status, json_t *document);

void reply_empty(request *self);

/* A problem document, as in RFC 9457. */
void reply_problem(request *self, const failure *why);
void refuse(request *self, failure_code code, const char *format, ...) __attribute__((format(printf, 3, 4)));

/* A JSON reply that may be slow to serialise. */
typedef struct {
    unsigned status;
    json_t *source;                     /* the reference is taken, and nothing else may use it meanwhile */
    char *(*serialise)(json_t *source); /* returns JSON text; NULL means json_write */
    bool is_large;                      /* then it is serialised on the thread pool, else at once */
    request_handler *add_headers;       /* or NULL */
} document_reply;

void reply_document(request *self, document_reply reply);

/* Adds a header to the reply just made. */
void reply_header(request *self, const char *name, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
