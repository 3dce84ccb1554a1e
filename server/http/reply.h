/* The forms that a reply takes. */
#pragma once

#include "server/http/request.h"

/* Takes `text`, which is JSON. */
void reply_text(request *self, unsigned status, char *text);

/* Takes the reference to `document`. */
void reply_json(request *self, unsigned status, json_t *document);

void reply_empty(request *self);

/* A problem document, as in RFC 9457. */
void reply_problem(request *self, const failure *why);
void refuse(request *self, failure_code code, const char *format, ...) __attribute__((format(printf, 3, 4)));

/* The first row from a store callback; else NULL, and the request is refused as for no such "job". */
json_t *row_or_refuse(request *self, const char *noun, json_t *rows, const failure *why);

/* {key: rows} from a store callback, whose rows each have one time. */
void reply_list(request *self, const char *key, json_t *rows, const char *time_key, const failure *why);

/* Adds a header to the reply just made. */
void reply_header(request *self, const char *name, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
