/* The ways into the daemon, TCP and a Unix socket, and how users are told apart on each. */
#pragma once

#include "server/http/listener.h"

typedef struct {
    service *owner;
    int count;
    bound_address addresses[2];
    listener *listeners[2];
} doors;

/* Takes the addresses, so that a mistake shows at once, and settles the settings' `auth`. */
bool doors_bind(doors *self, service *owner, failure *why);

/* Begins to answer, and says so in the log. */
bool doors_open(doors *self, failure *why);

bool doors_are_busy(const doors *self);

/* Only when the daemon is stopping, and they are not busy. It may be called again, and after any failure. */
void doors_close(doors *self);
