#include "server/http/doors.h"

#include "server/log.h"
#include "server/users/identity.h"

#include <strings.h>
#include <unistd.h>

static bool bind_tcp(doors *self, failure *why)
{
    settings *const chosen = &self->owner->settings;
    bound_address *const address = &self->addresses[self->count];
    if (!address_bind(address, chosen, why)) {
        return false;
    }
    self->count++;
    if (chosen->auth == AUTH_UNSET) {
        chosen->auth = address->is_loopback && chosen->socket == NULL ? AUTH_NONE : AUTH_TOKEN;
    }
    return true;
}

bool doors_bind(doors *self, service *owner, failure *why)
{
    const settings *const chosen = &owner->settings;
    *self = (doors){.owner = owner};
    if (!identity_check_group(chosen, why)) {
        return false;
    }
    if (chosen->socket != NULL) {
        if (!address_bind_local(&self->addresses[0], chosen->socket, why)) {
            return false;
        }
        self->count++;
    }
    if (strcasecmp(chosen->listen, "none") != 0) {
        return bind_tcp(self, why);
    }
    return self->count > 0 || fail(why, FAIL_INVALID, NULL, "with --listen none, give --socket");
}

static void warn_of_tcp(const settings *chosen, const bound_address *address)
{
    if (chosen->auth == AUTH_NONE) {
        log_line("authentication is off: anyone on this machine may use this daemon, as the administrator "
                 "\"" LOCAL_USER "\"");
    } else if (chosen->socket == NULL) {
        log_line("TCP needs a token, and without --socket no new one can be made");
    }
    if (!address->is_loopback && chosen->tls_cert == NULL) {
        log_line("tokens will cross the network in the clear; give --tls-cert and --tls-key");
    }
}

bool doors_open(doors *self, failure *why)
{
    for (int i = 0; i < self->count; i++) {
        self->listeners[i] = listener_open(self->owner, &self->addresses[i], why);
        if (self->listeners[i] == NULL) {
            return false;
        }
    }
    for (const bound_address *address = self->addresses; address < self->addresses + self->count; address++) {
        if (!address->is_local) {
            warn_of_tcp(&self->owner->settings, address);
        }
        log_line("listening on %s", address->url);
    }
    return true;
}

bool doors_are_busy(const doors *self)
{
    bool is_busy = false;
    for (int i = 0; i < self->count; i++) {
        is_busy = is_busy || (self->listeners[i] != NULL && listener_is_busy(self->listeners[i]));
    }
    return is_busy;
}

void doors_close(doors *self)
{
    for (int i = 0; i < self->count; i++) {
        if (self->listeners[i] != NULL) {
            listener_close(self->listeners[i]);
        }
        if (self->addresses[i].is_local) {
            unlink(self->owner->settings.socket);
        }
    }
    self->count = 0;
}
