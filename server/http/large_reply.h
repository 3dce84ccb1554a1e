/* Replies whose text may take long to write. That is done on the pool, in their user's turn. */
#pragma once

#include "server/http/request.h"

typedef struct {
    unsigned status;
    json_t *source;                 /* the reference is taken, and nothing else may use it meanwhile */
    char *(*write)(json_t *source); /* gives JSON text; NULL writes `source` as it is */
    bool is_large;                  /* or else it is written at once */
    request_handler *add_headers;   /* or NULL */
} reply_plan;

void reply_by_plan(request *self, reply_plan plan);
