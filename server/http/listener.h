/* One listening socket, with its libmicrohttpd (MHD) daemon, its TLS credentials and its connections. */
#pragma once

#include "server/http/address.h"
#include "server/http/request.h"

typedef struct listener listener;

/* Takes the socket. NULL on failure. */
listener *listener_open(http_context *http, const bound_address *address, failure *why);

/* Whether a handler has yet to reply. */
bool listener_is_busy(const listener *self);

/* Only when the daemon is stopping, and it is not busy. */
void listener_close(listener *self);
