#include "server/http/address.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netdb.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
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
    struct in_addr short_form;
    struct in6_addr long_form;
    if (inet_pton(AF_INET, host, &short_form) == 1) {
        return ntohl(short_form.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    }
    if (inet_pton(AF_INET6, host, &long_form) == 1) {
        return IN6_IS_ADDR_LOOPBACK(&long_form);
    }
    return strcasecmp(host, "localhost") == 0;
}

static bool listen_on(bound_address *bound, const struct addrinfo *found, failure *why)
{
    char host[INET6_ADDRSTRLEN] = "";
    getnameinfo(found->ai_addr, found->ai_addrlen, host, sizeof host, NULL, 0, NI_NUMERICHOST);
    if (!is_loopback_name(host)) {
        return fail(why, FAIL_FORBIDDEN, NULL,
                    "with no authentication the daemon serves only this machine; use 127.0.0.1, and reach it "
                    "from elsewhere through ssh -L");
    }
    const int on = 1;
    struct sockaddr_storage actual;
    socklen_t size = sizeof actual;
    bound->socket = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (bound->socket < 0 || setsockopt(bound->socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
        bind(bound->socket, found->ai_addr, found->ai_addrlen) != 0 ||
        listen(bound->socket, SOMAXCONN) != 0 ||
        getsockname(bound->socket, (struct sockaddr *)&actual, &size) != 0) {
        fail(why, FAIL_UNAVAILABLE, NULL, "%s", strerror(errno));
        close(bound->socket);
        return false;
    }
    char port[8] = "";
    getnameinfo((struct sockaddr *)&actual, size, NULL, 0, port, sizeof port, NI_NUMERICSERV);
    const bool bracketed = found->ai_family == AF_INET6;
    snprintf(bound->url, sizeof bound->url, "http://%s%s%s:%s", bracketed ? "[" : "", host,
             bracketed ? "]" : "", port);
    return true;
}

bool address_bind(bound_address *bound, const char *address, failure *why)
{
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
        return fail(why, FAIL_INVALID, NULL, "cannot listen on %s: %s", address, gai_strerror(status));
    }
    const bool listening = listen_on(bound, found, why);
    freeaddrinfo(found);
    return listening || fail(why, why->code, NULL, "cannot listen on %s: %s", address, why->detail);
}

bool address_check_site(const char *host, const char *origin, failure *why)
{
    static const char SCHEME[] = "http://";
    authority parts;
    if (host != NULL && !(split(host, &parts) && is_loopback_name(parts.host))) {
        return fail(why, FAIL_FORBIDDEN, NULL,
                    "this daemon answers only to localhost and loopback addresses, not to the Host \"%.60s\"",
                    host);
    }
    if (origin != NULL && (host == NULL || strncasecmp(origin, SCHEME, strlen(SCHEME)) != 0 ||
                           strcasecmp(origin + strlen(SCHEME), host) != 0)) {
        return fail(why, FAIL_FORBIDDEN, NULL, "a page from another site, \"%.60s\", may not use this daemon",
                    origin);
    }
    return true;
}
