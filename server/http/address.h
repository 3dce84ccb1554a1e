/* Where the daemon listens, and which names and sites a request may come by. */
#pragma once

#include "server/base/settings.h"
#include "server/users/socket_owner.h"

typedef struct {
    int socket;
    bool is_local; /* a Unix socket */
    bool is_loopback;
    bool is_inherited;               /* from the service manager */
    socket_owner_lookup *find_owner; /* of a connection to a personal daemon; else NULL */
    char url[128];
} bound_address;

/* Binds and listens on the settings' `listen`, which without authentication must be loopback. */
bool address_bind(bound_address *bound, const settings *chosen, failure *why);

/* The same on a Unix socket that anyone may use. One that a dead daemon has left is replaced. */
bool address_bind_local(bound_address *bound, const char *path, failure *why);

/* Takes a socket that is already listening. */
bool address_inherit(bound_address *bound, int socket, const settings *chosen, failure *why);

/*
 * These keep a web page from using a visitor's daemon: `origin` against a cross-site request and, where there
 * is no authentication, `host` against a name that was made to resolve to loopback. Either may be NULL.
 */
bool address_check_site(const char *host, const char *origin, bool is_authenticated, failure *why);
