/* libmicrohttpd, driven by the event loop: takes each request to its route's handler and back. */
#pragma once

#include "server/http/address.h"
#include "server/service.h"

typedef struct listener listener;

/* Takes the socket. NULL on failure. */
listener *listener_open(service *owner, const bound_address *address, failure *why);

/* Whether a handler has yet to reply. */
bool listener_is_busy(const listener *self);

/* Only when the daemon is stopping, and it is not busy. */
void listener_close(listener *self);
