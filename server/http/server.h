/* The HTTP server: a listener on TCP, one on a Unix socket, or both, and how each authenticates. */
#pragma once

#include "server/http/listener.h"

typedef struct {
    http_context *http;
    int count;
    bound_address addresses[2];
    listener *listeners[2];
} http_server;

/* Binds the addresses, so that a mistake shows early, and picks the settings' `auth` if none was given. */
bool http_server_bind(http_server *self, http_context *http, failure *why);

/* Begins to serve requests, and logs each address. */
bool http_server_start(http_server *self, failure *why);

/* Whether a handler has yet to reply. */
bool http_server_is_busy(const http_server *self);

/* Only when the daemon is stopping, and the server is not busy. Safe to repeat, and after any failure. */
void http_server_close(http_server *self);
