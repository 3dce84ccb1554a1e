#include "server/http/address.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

typedef struct {
    char host[NI_MAXHOST];
    const char *port; /* digits, or NULL */
} authority;

/* Splits "host", "host:80" or "[::1]:80". */
static bool split(const char *text, authority *parts)
{
    const bool bracketed = *text == '[';
    const char *const host = text + bracketed;
    const size_t length = strcspn(host, bracketed ? "]" : ":");
    if (length == 0 || length >= sizeof parts->host || (bracketed && host[length] != ']')) {
        return false;
    }
    snprintf(parts->host, sizeof parts->host, "%.*s", (int)length, host);
    const char *const rest = host + length + bracketed;
    parts->port = *rest == ':' ? rest + 1 : NULL;
    if (parts->port == NULL) {
        return *rest == '\0';
    }
    const size_t digits = strspn(parts->port, "0123456789");
    return digits > 0 && parts->port[digits] == '\0' && strtol(parts->port, NULL, 10) <= UINT16_MAX;
}

static bool is_loopback_name(const char *host)
{
    struct in_addr ipv4;
    struct in6_addr ipv6;
    if (inet_pton(AF_INET, host, &ipv4) == 1) {
        return ntohl(ipv4.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    }
    if (inet_pton(AF_INET6, host, &ipv6) == 1) {
        return IN6_IS_ADDR_LOOPBACK(&ipv6) ||
               (IN6_IS_ADDR_V4MAPPED(&ipv6) && ipv6.s6_addr[12] == IN_LOOPBACKNET);
    }
    return strcasecmp(host, "localhost") == 0;
}

static bool describe_tcp(bound_address *bound, const settings *config, failure *why)
{
    struct sockaddr_storage actual = {0};
    socklen_t size = sizeof actual;
    char host[INET6_ADDRSTRLEN] = "";
    char port[8] = "";
    getsockname(bound->socket, (struct sockaddr *)&actual, &size);
    getnameinfo((struct sockaddr *)&actual, size, host, sizeof host, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
    const bool bracketed = actual.ss_family == AF_INET6;
    snprintf(bound->url, sizeof bound->url, "http%s://%s%s%s:%s", config->tls_cert != NULL ? "s" : "",
             bracketed ? "[" : "", host, bracketed ? "]" : "", port);
    bound->is_loopback = is_loopback_name(host);
    return bound->is_loopback || config->auth != AUTH_NONE ||
           fail(why, FAIL_INVALID, NULL,
                "with --auth none the daemon serves only this machine; use --auth token and --socket");
}

/* Whether the address itself is wrong, or a later try might succeed. */
static failure_code classify_bind_error(int error)
{
    const bool is_transient = error == EADDRINUSE || error == ENOSPC || error == ENOMEM || error == ENFILE;
    return is_transient ? FAIL_UNAVAILABLE : FAIL_INVALID;
}

static bool listen_on(bound_address *bound, const struct addrinfo *found, const settings *config,
                      failure *why)
{
    const int on = 1;
    *why = (failure){0};
    bound->socket = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (bound->socket >= 0 && setsockopt(bound->socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0 &&
        bind(bound->socket, found->ai_addr, found->ai_addrlen) == 0 && describe_tcp(bound, config, why) &&
        listen(bound->socket, SOMAXCONN) == 0) {
        return true;
    }
    if (why->code == FAIL_NONE) {
        fail(why, classify_bind_error(errno), NULL, "%s", strerror(errno));
    }
    close(bound->socket);
    return false;
}

bool address_bind(bound_address *bound, const settings *config, failure *why)
{
    const char *const address = config->listen;
    *bound = (bound_address){.socket = -1};
    authority parts;
    if (!split(address, &parts) || parts.port == NULL) {
        return fail(why, FAIL_INVALID, NULL,
                    "listen must be HOST:PORT, such as 127.0.0.1:8750, not \"%.60s\"", address);
    }
    /* Every client tries 127.0.0.1 for this name, and not all try ::1. */
    const char *const host = strcasecmp(parts.host, "localhost") == 0 ? "127.0.0.1" : parts.host;
    struct addrinfo *found = NULL;
    const int status = getaddrinfo(host, parts.port, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (status != 0) {
        return fail(why, status == EAI_AGAIN ? FAIL_UNAVAILABLE : FAIL_INVALID, NULL,
                    "cannot listen on %s: %s", address, gai_strerror(status));
    }
    const bool listening = listen_on(bound, found, config, why);
    freeaddrinfo(found);
    return listening || fail(why, why->code, NULL, "cannot listen on %s: %s", address, why->detail);
}

static bool is_stale_socket(const struct sockaddr_un *address)
{
    const int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    const bool is_dead =
        connect(probe, (const struct sockaddr *)address, sizeof *address) != 0 && errno == ECONNREFUSED;
    close(probe);
    return is_dead;
}

bool address_bind_unix(bound_address *bound, const char *path, failure *why)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (strlen(path) >= sizeof address.sun_path) {
        return fail(why, FAIL_INVALID, NULL, "a socket's path may have at most %zu bytes",
                    sizeof address.sun_path - 1);
    }
    snprintf(address.sun_path, sizeof address.sun_path, "%s", path);
    struct stat status;
    const bool exists = lstat(path, &status) == 0;
    if (exists && !S_ISSOCK(status.st_mode)) {
        return fail(why, FAIL_INVALID, NULL, "cannot listen on %s: it is in use, and not as a socket", path);
    }
    if (exists && is_stale_socket(&address)) {
        unlink(path);
    }
    *bound = (bound_address){socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), .is_unix = true};
    snprintf(bound->url, sizeof bound->url, "unix:%s", path);
    if (bound->socket < 0 || bind(bound->socket, (const struct sockaddr *)&address, sizeof address) != 0 ||
        chmod(path, 0666) != 0 || listen(bound->socket, SOMAXCONN) != 0) {
        fail(why, classify_bind_error(errno), NULL, "cannot listen on %s: %s", path, strerror(errno));
        close(bound->socket);
        return false;
    }
    return true;
}

bool address_inherit(bound_address *bound, int socket, const settings *config, failure *why)
{
    *bound = (bound_address){socket, .is_inherited = true};
    if (sd_is_socket(socket, AF_UNSPEC, SOCK_STREAM, true) <= 0 || fcntl(socket, F_SETFL, O_NONBLOCK) != 0) {
        return fail(why, FAIL_INVALID, NULL,
                    "systemd must pass listening sockets: use ListenStream and Accept=no");
    }
    bound->is_unix = sd_is_socket(socket, AF_UNIX, SOCK_STREAM, true) > 0;
    if (!bound->is_unix) {
        return describe_tcp(bound, config, why);
    }
    struct sockaddr_un address = {0};
    getsockname(socket, (struct sockaddr *)&address, &(socklen_t){sizeof address});
    snprintf(bound->url, sizeof bound->url, "unix:%.*s", (int)sizeof address.sun_path, address.sun_path);
    return true;
}

/* Either scheme, since a proxy may have taken the TLS off. */
static bool is_origin_of(const char *origin, const char *host)
{
    const char *const separator = strstr(origin, "://");
    return host != NULL && strncasecmp(origin, "http", 4) == 0 && separator != NULL &&
           strcasecmp(separator + 3, host) == 0;
}

bool address_check_origin(const char *host, const char *origin, bool is_authenticated, failure *why)
{
    authority parts;
    if (!is_authenticated && host != NULL && !(split(host, &parts) && is_loopback_name(parts.host))) {
        return fail(why, FAIL_FORBIDDEN, NULL,
                    "this daemon answers only to localhost and loopback addresses, not to the Host \"%.60s\"",
                    host);
    }
    if (origin != NULL && !is_origin_of(origin, host)) {
        return fail(why, FAIL_FORBIDDEN, NULL, "a page from another site, \"%.60s\", may not use this daemon",
                    origin);
    }
    return true;
}
