/* Where the daemon listens, and which names and sites a request may come by. */
#pragma once

#include "protocol/failure.h"

typedef struct {
    int socket;
    char url[80];
} bound_address;

/* Binds and listens on "HOST:PORT", which must be a loopback address. */
bool address_bind(bound_address *bound, const char *address, failure *why);

/*
 * With no authentication, only these headers keep a web page from using a visitor's daemon: `host`
 * against a name that was made to resolve to loopback, and `origin` against a cross-site request.
 * Either may be NULL.
 */
bool address_check_site(const char *host, const char *origin, failure *why);
