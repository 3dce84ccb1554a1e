/*
 * Bounds the memory that requests hold, by user and in all, to the settings' `request_memory`.
 *
 * A body or a reply is held for as long as its client takes, so a user who holds little is always granted one
 * more, and slow clients hold up only their own user. Parsing takes many times the text, and has a budget of
 * its own, which is claimed once the whole body is here and given back before the reply is sent. A request
 * that holds that never waits for another budget, so none can deadlock.
 */
#pragma once

#include "server/http/request.h"

void request_memory_open(service *owner);

/* Refuses the requests that wait for memory, now and later. */
void request_memory_stop(service *owner);

/*
 * Gives back what the request held, and calls `then` once it may hold `bytes` of a body or reply, which may
 * be at once. If the daemon stops or its token is revoked first, it is refused instead.
 */
void request_reserve(request *self, int64_t bytes, request_handler *then);

/* The same for parsing the body, which it keeps. */
void request_reserve_parsing(request *self, request_handler *then);

/* Frees the body. Of all that the request has reserved, it keeps `reply_bytes`. */
void request_drop_body(request *self, size_t reply_bytes);
