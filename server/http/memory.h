/*
 * Bounds the memory that requests hold, by user and in all, to the settings' `request_memory`.
 *
 * A body or a reply is held for as long as its client takes. A user who holds little is therefore always
 * granted one more, so that slow clients delay only their own user. Parsing takes many times the size of the
 * text and has a separate budget, claimed once the whole body has arrived and released before the reply is
 * sent. A request that holds the parsing budget never waits for another, so requests cannot deadlock.
 */
#pragma once

#include "server/http/request.h"

void request_memory_open(http_context *http);

/* Refuses the requests that wait for memory, now and later. */
void request_memory_stop(http_context *http);

/*
 * Releases what the request held, and calls `then` once it may hold `bytes` of a body or reply, which may
 * be at once. If the daemon stops or its token is revoked first, it is refused instead.
 */
void request_reserve(request *self, int64_t bytes, request_handler *then);

/* The same for the memory to parse the body. The body's own reservation is kept. */
void request_reserve_parsing(request *self, request_handler *then);

/* Frees the body. Of all that the request has reserved, it keeps `reply_bytes`. */
void request_drop_body(request *self, size_t reply_bytes);
