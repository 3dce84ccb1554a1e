#include "server/http/listener.h"

#include "protocol/base/memory.h"
#include "protocol/base/portable.h"
#include "protocol/base/text.h"
#include "server/api/router.h"
#include "server/http/admission.h"
#include "server/http/memory.h"
#include "server/http/reply.h"

#include <errno.h>
#include <gnutls/gnutls.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

static const size_t CONNECTION_BYTES = 16 << 10; /* for headers; MHD clears all of it after each request */

enum {
    PATROL_MS = 500,
    LAST_ROUNDS = 8, /* for the last replies, since MHD sends one piece of each in a round */
    MAX_CONNECTIONS = 16384,
    DRAIN_BYTES = 1 << 20,

    /* Many clients read no refusal until they have sent their body, so this much is read and discarded. */
    COURTESY_BYTES = 64 << 20
};

struct listener {
    service *owner;
    struct MHD_Daemon *daemon;
    gnutls_datum_t certificate;
    gnutls_datum_t key;
    uv_poll_t events;
    uv_timer_t timeout;
    uv_idle_t soon; /* for work that MHD's descriptor does not signal */
    uv_timer_t patrol;
    peers clients;
    int open_handles;
    size_t suspended;
};

/* --- Driving MHD --- */

static void on_timeout(uv_timer_t *timer);
static void on_soon(uv_idle_t *idle);

static void run_soon(listener *self)
{
    uv_idle_start(&self->soon, on_soon);
}

static void run(listener *self)
{
    uv_idle_stop(&self->soon);
    uv_timer_stop(&self->timeout);
    MHD_run(self->daemon);
    free(self->owner->status);
    self->owner->status = NULL;
    MHD_UNSIGNED_LONG_LONG milliseconds = 0;
    if (MHD_get_timeout(self->daemon, &milliseconds) == MHD_NO) {
        return;
    }
    if (milliseconds == 0) {
        run_soon(self);
    } else {
        uv_timer_start(&self->timeout, on_timeout, milliseconds, 0);
    }
}

static void on_soon(uv_idle_t *idle)
{
    run(idle->data);
}

static void on_timeout(uv_timer_t *timer)
{
    run(timer->data);
}

static void on_events(uv_poll_t *poll, int status, int events)
{
    (void)status;
    (void)events;
    run(poll->data);
}

/* At its limit of connections MHD stops accepting, and starts again only when it is next run. */
static void on_connection(void *context, struct MHD_Connection *connection, void **own,
                          enum MHD_ConnectionNotificationCode event)
{
    listener *const self = context;
    if (event == MHD_CONNECTION_NOTIFY_STARTED) {
        *own = peers_add(&self->clients,
                         MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd);
    } else {
        peers_remove(*own);
        run_soon(self);
    }
}

static void on_patrol(uv_timer_t *timer)
{
    const listener *const self = timer->data;
    peers_drop_overdue(&self->clients);
}

/* --- What handlers call --- */

const char *request_header(const request *self, const char *name)
{
    return MHD_lookup_connection_value(self->connection, MHD_HEADER_KIND, name);
}

const char *request_query(const request *self, const char *name)
{
    const char *const value = MHD_lookup_connection_value(self->connection, MHD_GET_ARGUMENT_KIND, name);
    return value != NULL && *value != '\0' ? value : NULL;
}

void request_suspend(request *self)
{
    self->suspended = true;
    self->listener->suspended++;
    self->peer->deadline = 0;
    MHD_suspend_connection(self->connection);
}

void request_continue(request *self)
{
    self->pending = false;
    if (self->suspended) {
        self->suspended = false;
        self->listener->suspended--;
        peer_expect_more(&self->listener->clients, self->peer);
        MHD_resume_connection(self->connection);
        run_soon(self->listener);
    }
}

void request_reply(request *self, unsigned status, struct MHD_Response *response)
{
    if (response == NULL) {
        abort(); /* out of memory */
    }
    self->status = status;
    self->owner->monitor.counts.replies[status]++;
    self->response = response;
    reply_header(self, MHD_HTTP_HEADER_X_CONTENT_TYPE_OPTIONS, "nosniff");
    request_continue(self);
}

/* --- A request's course --- */

static void call(request *self, request_handler *handler)
{
    if (self->owner->stopping) {
        refuse(self, FAIL_UNAVAILABLE, "the daemon is stopping");
        return;
    }
    if (admission_refuse_if_revoked(self)) {
        return;
    }
    self->pending = true;
    handler(self);
    if (self->pending) {
        request_suspend(self);
    }
}

static const body_use *use_of_body(const request *self)
{
    return self->route != NULL ? self->route->body : NULL;
}

static int64_t limit_of_body(const request *self)
{
    const body_use *const use = use_of_body(self);
    return use != NULL ? *(const int64_t *)((const char *)&self->owner->settings + use->limit) : 0;
}

static bool check_length(request *self, int64_t length)
{
    if (length > limit_of_body(self)) {
        refuse(self, FAIL_BODY_TOO_LARGE, "%s may be at most %s", use_of_body(self)->noun,
               phrase_of_bytes((double)limit_of_body(self)).text);
    }
    return self->response == NULL;
}

/* The most of the body that is in memory at once. */
static int64_t max_body_held(const request *self)
{
    const bool is_chunked = request_header(self, MHD_HTTP_HEADER_TRANSFER_ENCODING) != NULL;
    const int64_t whole = is_chunked ? limit_of_body(self) : self->declared_length;
    return use_of_body(self)->drain != NULL ? lesser(whole, DRAIN_BYTES + (int64_t)CONNECTION_BYTES) : whole;
}

static void on_admitted(request *self)
{
    const body_use *const use = use_of_body(self);
    if (use == NULL) {
        request_continue(self);
    } else if (check_length(self, self->declared_length)) {
        request_reserve(self, max_body_held(self), use->begin != NULL ? use->begin : request_continue);
    }
}

static void begin(request *self, const char *method, const char *path)
{
    const char *const length = request_header(self, MHD_HTTP_HEADER_CONTENT_LENGTH);
    self->declared_length = length != NULL ? strtoll(length, NULL, 10) : -1;
    peer_expect_more(&self->listener->clients, self->peer);
    failure why;
    if (!admission_validate_source(self, &why)) {
        reply_problem(self, &why);
    } else if (router_find(self, method, path)) {
        call(self, admission_begin);
    }
}

static void take_body(request *self, const char *bytes, size_t count)
{
    self->received += (int64_t)count;
    peer_note_bytes(&self->listener->clients, self->peer, count);
    if (self->response != NULL || use_of_body(self) == NULL || !check_length(self, self->received)) {
        return;
    }
    if (self->body_length + count > self->body_capacity) {
        self->body_capacity = 2 * self->body_length + count;
        self->body = must_resize(self->body, self->body_capacity);
    }
    memcpy(self->body + self->body_length, bytes, count);
    self->body_length += count;
    if (use_of_body(self)->drain != NULL && self->body_length >= DRAIN_BYTES) {
        call(self, use_of_body(self)->drain);
    }
}

static void handle(request *self)
{
    const body_use *const use = use_of_body(self);
    if (use != NULL && use->drain == NULL) {
        request_reserve_parsing(self, self->route->handle);
    } else {
        self->route->handle(self);
    }
}

static void release_handler(request *self)
{
    if (self->release != NULL) {
        self->release(self->context);
        self->release = NULL;
    }
}

static enum MHD_Result send_reply(request *self)
{
    /* A slow reader then holds the reply alone, and not what was made of its body. */
    if (use_of_body(self) != NULL) {
        release_handler(self);
    }
    request_drop_body(self, self->reply_bytes);
    self->peer->deadline = 0; /* a reader that stops altogether is for MHD to time out */
    return MHD_queue_response(self->connection, self->status, self->response);
}

/*
 * MHD calls this for the headers, for each piece of the body, and for the end; and it repeats the call for
 * the headers or the end after a suspension there. It takes a reply only in those two, and after one in
 * the first it closes the connection.
 */
static enum MHD_Result on_request(void *context, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *bytes, size_t *count,
                                  void **own)
{
    (void)version;
    listener *const owner = context;
    request *self = *own;
    if (self == NULL) {
        *own = self = must_allocate(sizeof *self);
        *self = (request){
            .owner = owner->owner,
            .connection = connection,
            .listener = owner,
            .admitted = on_admitted,
            .peer = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context};
        begin(self, method, path);
    }
    if (self->suspended) {
        return MHD_YES;
    }
    if (!self->past_headers) {
        self->past_headers = true;
        const bool spares_body =
            request_header(self, MHD_HTTP_HEADER_EXPECT) != NULL || self->declared_length > COURTESY_BYTES;
        return self->response != NULL && spares_body ? send_reply(self) : MHD_YES;
    }
    if (*count > 0) {
        take_body(self, bytes, *count);
        *count = 0;
        return self->received - COURTESY_BYTES <= (self->asking.who != NULL ? limit_of_body(self) : 0)
                   ? MHD_YES
                   : MHD_NO;
    }
    if (self->response == NULL) {
        call(self, handle);
    }
    return self->suspended ? MHD_YES : send_reply(self);
}

static void on_request_over(void *context, struct MHD_Connection *connection, void **own,
                            enum MHD_RequestTerminationCode ending)
{
    (void)context;
    (void)connection;
    (void)ending;
    request *const self = *own;
    if (self == NULL) {
        return;
    }
    admission_end(self);
    peer_expect_more(&self->listener->clients, self->peer);
    release_handler(self);
    if (self->response != NULL) {
        MHD_destroy_response(self->response);
    }
    request_drop_body(self, 0);
    free(self);
    *own = NULL;
}

/* --- Opening and closing --- */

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
static bool load_credentials(const settings *chosen, gnutls_datum_t *certificate, gnutls_datum_t *key,
                             failure *why)
{
    if (gnutls_load_file(chosen->tls_cert, certificate) != 0 || gnutls_load_file(chosen->tls_key, key) != 0) {
        return fail(why, FAIL_INVALID, NULL, "cannot read %s: %s",
                    certificate->data == NULL ? chosen->tls_cert : chosen->tls_key, strerror(errno));
    }
    gnutls_certificate_credentials_t trial = NULL;
    gnutls_certificate_allocate_credentials(&trial);
    const int status = gnutls_certificate_set_x509_key_mem(trial, certificate, key, GNUTLS_X509_FMT_PEM);
    gnutls_certificate_free_credentials(trial);
    return status >= 0 ||
           fail(why, FAIL_INVALID, NULL, "%s and %s are not a certificate and its key in PEM: %s",
                chosen->tls_cert, chosen->tls_key, gnutls_strerror(status));
}

static bool start_daemon(listener *self, const bound_address *address, failure *why)
{
    const settings *const chosen = &self->owner->settings;
    const bool is_secure = chosen->tls_cert != NULL && !address->is_local;
    if (is_secure && !load_credentials(chosen, &self->certificate, &self->key, why)) {
        return false;
    }
    const struct MHD_OptionItem tls[] = {
        {MHD_OPTION_HTTPS_MEM_CERT, 0, self->certificate.data},
        {MHD_OPTION_HTTPS_MEM_KEY, 0, self->key.data},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1"},
        {MHD_OPTION_END, 0, NULL},
    };
    const unsigned flags = MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME | (is_secure ? MHD_USE_TLS : 0);
    // clang-format off
    self->daemon = MHD_start_daemon(flags, 0, NULL, NULL, on_request, self,
                                    MHD_OPTION_LISTEN_SOCKET, address->socket,
                                    MHD_OPTION_CONNECTION_LIMIT, affordable_connections(),
                                    MHD_OPTION_PER_IP_CONNECTION_LIMIT, (unsigned)peers_most_each(chosen),
                                    MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)ceil(fmin(chosen->client_timeout, 1e6)),
                                    MHD_OPTION_CONNECTION_MEMORY_LIMIT, CONNECTION_BYTES,
                                    MHD_OPTION_SIGPIPE_HANDLED_BY_APP, 1,
                                    MHD_OPTION_NOTIFY_COMPLETED, on_request_over, self,
                                    MHD_OPTION_NOTIFY_CONNECTION, on_connection, self,
                                    MHD_OPTION_ARRAY, is_secure ? tls : &tls[COUNT_OF(tls) - 1],
                                    MHD_OPTION_END);
    // clang-format on
    return self->daemon != NULL ||
           fail(why, FAIL_UNAVAILABLE, NULL, "cannot start the HTTP server on %s", address->url);
}

static void free_listener(listener *self)
{
    gnutls_free(self->certificate.data);
    gnutls_free(self->key.data);
    free(self);
}

listener *listener_open(service *owner, const bound_address *address, failure *why)
{
    listener *const self = must_allocate(sizeof *self);
    *self = (listener){.owner = owner,
                       .events.data = self,
                       .timeout.data = self,
                       .soon.data = self,
                       .patrol.data = self,
                       .clients = {.limits = &owner->settings,
                                   .are_local = address->is_local,
                                   .find_owner = address->find_owner},
                       .open_handles = 4};
    if (!start_daemon(self, address, why)) {
        free_listener(self);
        return NULL;
    }
    uv_timer_init(&owner->loop, &self->patrol);
    uv_timer_start(&self->patrol, on_patrol, PATROL_MS, PATROL_MS);
    uv_timer_init(&owner->loop, &self->timeout);
    uv_idle_init(&owner->loop, &self->soon);
    uv_poll_init(&owner->loop, &self->events,
                 MHD_get_daemon_info(self->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd);
    uv_poll_start(&self->events, UV_READABLE, on_events);
    run_soon(self);
    return self;
}

bool listener_is_busy(const listener *self)
{
    return self->suspended > 0;
}

static void on_closed(uv_handle_t *handle)
{
    listener *const self = handle->data;
    if (--self->open_handles == 0) {
        free_listener(self);
    }
}

void listener_close(listener *self)
{
    for (int round = 0; round < LAST_ROUNDS; round++) {
        run(self);
    }
    uv_close((uv_handle_t *)&self->events, on_closed);

    /* Or MHD would shut the socket down, and with it the copy on which systemd goes on listening. */
    close(MHD_quiesce_daemon(self->daemon));
    MHD_stop_daemon(self->daemon);
    uv_close((uv_handle_t *)&self->timeout, on_closed);
    uv_close((uv_handle_t *)&self->soon, on_closed);
    uv_close((uv_handle_t *)&self->patrol, on_closed);
}
