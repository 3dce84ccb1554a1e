/* The addresses that the daemon listens on, and those that a request may name in Host and Origin. */
#pragma once

#include "server/base/settings.h"
#include "server/users/socket_owner.h"

typedef struct {
    int socket;
    bool is_unix;
    bool is_loopback;
    bool is_inherited;               /* from the service manager */
    socket_owner_lookup *find_owner; /* of a connection to a personal daemon; else NULL */
    char url[128];
} bound_address;

/* Binds and listens on the settings' `listen`, which without authentication must be loopback. */
bool address_bind(bound_address *bound, const settings *config, failure *why);

/* The same on a Unix socket that anyone may use. One that a dead daemon has left is replaced. */
bool address_bind_unix(bound_address *bound, const char *path, failure *why);

/* Takes a socket that is already listening. */
bool address_inherit(bound_address *bound, int socket, const settings *config, failure *why);

/*
 * Keeps a web page from using its visitor's daemon. Checks `origin` against cross-site requests and, where
 * there is no authentication, `host` against DNS rebinding. Either may be NULL.
 */
bool address_check_origin(const char *host, const char *origin, bool is_authenticated, failure *why);
