#include "server/http/server.h"

#include "server/base/log.h"

#include <strings.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

static const bound_address *find_address(const http_server *self, bool is_unix)
{
    for (int i = 0; i < self->count; i++) {
        if (self->addresses[i].is_unix == is_unix) {
            return &self->addresses[i];
        }
    }
    return NULL;
}

static bool inherit_sockets(http_server *self, failure *why)
{
    const int passed = sd_listen_fds(true);
    for (int socket = SD_LISTEN_FDS_START; socket < SD_LISTEN_FDS_START + passed; socket++) {
        bound_address address;
        if (!address_inherit(&address, socket, &self->http->runtime->settings, why)) {
            return false;
        }
        if (find_address(self, address.is_unix) != NULL) {
            return fail(why, FAIL_INVALID, NULL,
                        "systemd may pass one TCP socket and one Unix socket, no more");
        }
        self->addresses[self->count++] = address;
    }
    return true;
}

/* A socket from systemd takes the place of the setting for its type. */
static bool bind_configured(http_server *self, failure *why)
{
    const settings *const config = &self->http->runtime->settings;
    if (config->socket != NULL && find_address(self, true) == NULL) {
        if (!address_bind_unix(&self->addresses[self->count], config->socket, why)) {
            return false;
        }
        self->count++;
    }
    if (strcasecmp(config->listen, "none") != 0 && find_address(self, false) == NULL) {
        if (!address_bind(&self->addresses[self->count], config, why)) {
            return false;
        }
        self->count++;
    }
    return self->count > 0 || fail(why, FAIL_INVALID, NULL, "with --listen none, give --socket");
}

static bool choose_auth(http_server *self, failure *why)
{
    settings *const config = &self->http->runtime->settings;
    bound_address *const only = &self->addresses[0];
    if (self->count > 1 || !only->is_loopback) {
        config->auth = AUTH_TOKEN;
        return true;
    }
    config->auth = AUTH_PERSONAL;
    only->find_owner = socket_owner_choose(only->socket);
    return only->find_owner != NULL ||
           fail(why, FAIL_INVALID, NULL,
                "this kernel does not say whose a connection is, by sock_diag or in /proc/net/tcp, so other "
                "accounts cannot be kept out. Give --socket PATH to know users by login and token, or "
                "--auth none to make every account on this machine the administrator");
}

bool http_server_bind(http_server *self, http_context *http, failure *why)
{
    *self = (http_server){.http = http};
    return inherit_sockets(self, why) && bind_configured(self, why) &&
           (http->runtime->settings.auth != AUTH_UNSET || choose_auth(self, why));
}

static void log_tcp_security(const http_server *self, const bound_address *address)
{
    const settings *const config = &self->http->runtime->settings;
    if (config->auth == AUTH_NONE) {
        log_line("authentication is off: anyone on this machine may use this daemon, as the administrator "
                 "\"" LOCAL_USER "\"");
    } else if (config->auth == AUTH_PERSONAL) {
        log_line("this daemon is personal: only your account and root may use it; --socket shares it");
    } else if (find_address(self, true) == NULL) {
        log_line("TCP needs a token, and without --socket no new one can be made");
    }
    if (!address->is_loopback && config->tls_cert == NULL) {
        log_line("tokens will cross the network in the clear; give --tls-cert and --tls-key");
    }
}

bool http_server_start(http_server *self, failure *why)
{
    for (int i = 0; i < self->count; i++) {
        self->listeners[i] = listener_open(self->http, &self->addresses[i], why);
        if (self->listeners[i] == NULL) {
            return false;
        }
    }
    for (const bound_address *address = self->addresses; address < self->addresses + self->count; address++) {
        if (!address->is_unix) {
            log_tcp_security(self, address);
        }
        log_line("listening on %s", address->url);
    }
    return true;
}

bool http_server_is_busy(const http_server *self)
{
    bool is_busy = false;
    for (int i = 0; i < self->count; i++) {
        is_busy = is_busy || (self->listeners[i] != NULL && listener_is_busy(self->listeners[i]));
    }
    return is_busy;
}

void http_server_close(http_server *self)
{
    for (int i = 0; i < self->count; i++) {
        if (self->listeners[i] != NULL) {
            listener_close(self->listeners[i]);
        }
        if (self->addresses[i].is_unix && !self->addresses[i].is_inherited) {
            unlink(self->http->runtime->settings.socket);
        }
    }
    self->count = 0;
}
