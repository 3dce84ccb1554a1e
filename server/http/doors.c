#include "server/http/doors.h"

#include "server/base/log.h"

#include <strings.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

static const bound_address *find_door(const doors *self, bool is_local)
{
    for (int i = 0; i < self->count; i++) {
        if (self->addresses[i].is_local == is_local) {
            return &self->addresses[i];
        }
    }
    return NULL;
}

static bool inherit_sockets(doors *self, failure *why)
{
    const int passed = sd_listen_fds(true);
    for (int socket = SD_LISTEN_FDS_START; socket < SD_LISTEN_FDS_START + passed; socket++) {
        bound_address address;
        if (!address_inherit(&address, socket, &self->owner->settings, why)) {
            return false;
        }
        if (find_door(self, address.is_local) != NULL) {
            return fail(why, FAIL_INVALID, NULL,
                        "systemd may pass one TCP socket and one Unix socket, no more");
        }
        self->addresses[self->count++] = address;
    }
    return true;
}

/* A socket from systemd takes the place of the setting for its type. */
static bool bind_the_rest(doors *self, failure *why)
{
    const settings *const chosen = &self->owner->settings;
    if (chosen->socket != NULL && find_door(self, true) == NULL) {
        if (!address_bind_local(&self->addresses[self->count], chosen->socket, why)) {
            return false;
        }
        self->count++;
    }
    if (strcasecmp(chosen->listen, "none") != 0 && find_door(self, false) == NULL) {
        if (!address_bind(&self->addresses[self->count], chosen, why)) {
            return false;
        }
        self->count++;
    }
    return self->count > 0 || fail(why, FAIL_INVALID, NULL, "with --listen none, give --socket");
}

static bool choose_auth(doors *self, failure *why)
{
    settings *const chosen = &self->owner->settings;
    bound_address *const only = &self->addresses[0];
    if (self->count > 1 || !only->is_loopback) {
        chosen->auth = AUTH_TOKEN;
        return true;
    }
    chosen->auth = AUTH_PERSONAL;
    only->find_owner = socket_owner_choose(only->socket);
    return only->find_owner != NULL ||
           fail(why, FAIL_INVALID, NULL,
                "this kernel does not say whose a connection is, by sock_diag or in /proc/net/tcp, so other "
                "accounts cannot be kept out. Give --socket PATH to know users by login and token, or "
                "--auth none to make every account on this machine the administrator");
}

bool doors_bind(doors *self, service *owner, failure *why)
{
    *self = (doors){.owner = owner};
    return inherit_sockets(self, why) && bind_the_rest(self, why) &&
           (owner->settings.auth != AUTH_UNSET || choose_auth(self, why));
}

static void warn_of_tcp(const doors *self, const bound_address *address)
{
    const settings *const chosen = &self->owner->settings;
    if (chosen->auth == AUTH_NONE) {
        log_line("authentication is off: anyone on this machine may use this daemon, as the administrator "
                 "\"" LOCAL_USER "\"");
    } else if (chosen->auth == AUTH_PERSONAL) {
        log_line("this daemon is personal: only your account and root may use it; --socket shares it");
    } else if (find_door(self, true) == NULL) {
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
            warn_of_tcp(self, address);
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
        if (self->addresses[i].is_local && !self->addresses[i].is_inherited) {
            unlink(self->owner->settings.socket);
        }
    }
    self->count = 0;
}
