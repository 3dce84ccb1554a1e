#include "server/http/listener.h"

#include "protocol/base/memory.h"
#include "server/http/dispatch.h"

#include <errno.h>
#include <gnutls/gnutls.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

enum {
    DEADLINE_CHECK_MS = 500,
    MAX_CONNECTIONS = 16384
};

struct listener {
    dispatcher dispatcher;
    connection_list connections;
    uv_timer_t deadline_check;
    gnutls_datum_t certificate;
    gnutls_datum_t key;
};

static void on_connection(void *context, struct MHD_Connection *mhd, void **state,
                          enum MHD_ConnectionNotificationCode event)
{
    listener *const self = context;
    if (event == MHD_CONNECTION_NOTIFY_STARTED) {
        const int socket = MHD_get_connection_info(mhd, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
        *state = connection_add(&self->connections, socket);
    } else {
        connection_remove(*state);

        /* At its limit of connections MHD stops accepting, and starts again only when it is next run. */
        poller_wake(self->dispatcher.poller);
    }
}

static void on_deadline_check(uv_timer_t *timer)
{
    const listener *const self = timer->data;
    connections_shut_down_overdue(&self->connections);
}

/* A connection may hold two descriptors, there may be two listeners, and the store needs some. */
static unsigned affordable_connections(void)
{
    struct rlimit descriptors = {0};
    getrlimit(RLIMIT_NOFILE, &descriptors);
    descriptors.rlim_cur = descriptors.rlim_max;
    setrlimit(RLIMIT_NOFILE, &descriptors);
    const rlim_t affordable = descriptors.rlim_max / 5;
    return affordable < MAX_CONNECTIONS ? (unsigned)affordable : MAX_CONNECTIONS;
}

/* MHD takes a certificate and its key as text, and does not say what is wrong with them. */
static bool load_credentials(const settings *config, gnutls_datum_t *certificate, gnutls_datum_t *key,
                             failure *why)
{
    if (gnutls_load_file(config->tls_cert, certificate) != 0 || gnutls_load_file(config->tls_key, key) != 0) {
        return fail(why, FAIL_INVALID, NULL, "cannot read %s: %s",
                    certificate->data == NULL ? config->tls_cert : config->tls_key, strerror(errno));
    }
    gnutls_certificate_credentials_t trial = NULL;
    gnutls_certificate_allocate_credentials(&trial);
    const int status = gnutls_certificate_set_x509_key_mem(trial, certificate, key, GNUTLS_X509_FMT_PEM);
    gnutls_certificate_free_credentials(trial);
    return status >= 0 ||
           fail(why, FAIL_INVALID, NULL, "%s and %s are not a certificate and its key in PEM: %s",
                config->tls_cert, config->tls_key, gnutls_strerror(status));
}

static struct MHD_Daemon *start_daemon(listener *self, const bound_address *address, failure *why)
{
    const settings *const config = &self->dispatcher.http->runtime->settings;
    const bool is_secure = config->tls_cert != NULL && !address->is_unix;
    if (is_secure && !load_credentials(config, &self->certificate, &self->key, why)) {
        return NULL;
    }
    const struct MHD_OptionItem tls[] = {
        {MHD_OPTION_HTTPS_MEM_CERT, 0, self->certificate.data},
        {MHD_OPTION_HTTPS_MEM_KEY, 0, self->key.data},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1"},
        {MHD_OPTION_END, 0, NULL},
    };
    const unsigned flags = MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME | (is_secure ? MHD_USE_TLS : 0);
    // clang-format off
    struct MHD_Daemon *const daemon = MHD_start_daemon(
        flags, 0, NULL, NULL, dispatch_request, &self->dispatcher,
        MHD_OPTION_LISTEN_SOCKET, address->socket,
        MHD_OPTION_CONNECTION_LIMIT, affordable_connections(),
        MHD_OPTION_PER_IP_CONNECTION_LIMIT, (unsigned)connections_max_per_client(config),
        MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)ceil(fmin(config->client_timeout, 1e6)),
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)CONNECTION_BUFFER_BYTES,
        MHD_OPTION_SIGPIPE_HANDLED_BY_APP, 1,
        MHD_OPTION_NOTIFY_COMPLETED, dispatch_request_ended, &self->dispatcher,
        MHD_OPTION_NOTIFY_CONNECTION, on_connection, self,
        MHD_OPTION_ARRAY, is_secure ? tls : &tls[COUNT_OF(tls) - 1],
        MHD_OPTION_END);
    // clang-format on
    if (daemon == NULL) {
        fail(why, FAIL_UNAVAILABLE, NULL, "cannot start the HTTP server on %s", address->url);
    }
    return daemon;
}

static void free_credentials(listener *self)
{
    gnutls_free(self->certificate.data);
    gnutls_free(self->key.data);
}

listener *listener_open(http_context *http, const bound_address *address, failure *why)
{
    listener *const self = must_allocate(sizeof *self);
    *self = (listener){.dispatcher.http = http,
                       .connections = {.limits = &http->runtime->settings,
                                       .is_unix = address->is_unix,
                                       .find_owner = address->find_owner},
                       .deadline_check.data = self};
    struct MHD_Daemon *const daemon = start_daemon(self, address, why);
    if (daemon == NULL) {
        free_credentials(self);
        free(self);
        return NULL;
    }
    uv_timer_init(&http->runtime->loop, &self->deadline_check);
    uv_timer_start(&self->deadline_check, on_deadline_check, DEADLINE_CHECK_MS, DEADLINE_CHECK_MS);
    self->dispatcher.poller = poller_open(&http->runtime->loop, daemon, &http->run_count);
    return self;
}

bool listener_is_busy(const listener *self)
{
    return poller_has_suspended(self->dispatcher.poller);
}

void listener_close(listener *self)
{
    poller_close(self->dispatcher.poller);
    free_credentials(self);
    close_and_free(&self->deadline_check);
}
