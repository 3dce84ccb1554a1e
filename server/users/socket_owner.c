/*
 * Both ends of a loopback connection are sockets of this kernel, so the client's is the one whose local and
 * remote addresses are ours, swapped.
 */
#include "server/users/socket_owner.h"

#include "protocol/base/memory.h"

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    LOOPBACK_INTERFACE = 1, /* in every network namespace */
    IPV6_WORDS = 4
};

typedef union {
    struct sockaddr any;
    struct sockaddr_in ipv4;
    struct sockaddr_in6 ipv6;
} socket_address;

/* An IPv4 address is held in its mapped form, ::ffff:a.b.c.d, since either end may use either family. */
typedef struct {
    struct in6_addr address;
    in_port_t port; /* in network order */
} endpoint;

/* A socket as the kernel lists it. */
typedef struct {
    endpoint local;
    endpoint remote;
    unsigned long state;
    unsigned long inode;
    uid_t uid;
} socket_entry;

static struct in6_addr ipv4_mapped(in_addr_t ipv4)
{
    return (struct in6_addr){.s6_addr32 = {0, 0, htonl(0xffff), ipv4}};
}

static endpoint endpoint_of(const socket_address *given)
{
    return given->any.sa_family == AF_INET
               ? (endpoint){ipv4_mapped(given->ipv4.sin_addr.s_addr), given->ipv4.sin_port}
               : (endpoint){given->ipv6.sin6_addr, given->ipv6.sin6_port};
}

static bool endpoints_match(const endpoint *one, const endpoint *other)
{
    return one->port == other->port && memcmp(&one->address, &other->address, sizeof one->address) == 0;
}

static bool find_client_endpoints(int connection, socket_entry *client)
{
    socket_address ours = {0};
    socket_address theirs = {0};
    if (getsockname(connection, &ours.any, &(socklen_t){sizeof ours}) != 0 ||
        getpeername(connection, &theirs.any, &(socklen_t){sizeof theirs}) != 0) {
        return false;
    }
    *client = (socket_entry){.local = endpoint_of(&theirs), .remote = endpoint_of(&ours)};
    return true;
}

/*
 * A socket that its program has closed lingers without an inode, and may be listed as root's. And where
 * there is no such connection, sock_diag answers with whatever listens on the client's port.
 */
static bool is_open(const socket_entry *client)
{
    return client->inode != 0 && (client->state == TCP_ESTABLISHED || client->state == TCP_FIN_WAIT1 ||
                                  client->state == TCP_FIN_WAIT2);
}

/* `complete` fills in the rest of an entry that has its endpoints. */
static bool look_up(int connection, bool (*complete)(socket_entry *client), uid_t *owner)
{
    socket_entry client;
    socket_entry again;

    /* Check the connection again afterwards, since a reset in between would have freed the client's port for
     * another's socket. */
    if (!find_client_endpoints(connection, &client) || !complete(&client) || !is_open(&client) ||
        !find_client_endpoints(connection, &again)) {
        return false;
    }
    *owner = client.uid;
    return true;
}

/* --- sock_diag --- */

static struct inet_diag_req_v2 diag_query(const socket_entry *client)
{
    const bool is_ipv4 = IN6_IS_ADDR_V4MAPPED(&client->local.address);
    struct inet_diag_req_v2 query = {.sdiag_family = is_ipv4 ? AF_INET : AF_INET6,
                                     .sdiag_protocol = IPPROTO_TCP,
                                     .idiag_states = UINT32_MAX,
                                     .id = {.idiag_sport = client->local.port,
                                            .idiag_dport = client->remote.port,
                                            .idiag_if = LOOPBACK_INTERFACE,
                                            .idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}}};
    const int first_word = is_ipv4 ? IPV6_WORDS - 1 : 0;
    for (int word = first_word; word < IPV6_WORDS; word++) {
        query.id.idiag_src[word - first_word] = client->local.address.s6_addr32[word];
        query.id.idiag_dst[word - first_word] = client->remote.address.s6_addr32[word];
    }
    return query;
}

static bool complete_by_sock_diag(socket_entry *client)
{
    const struct {
        struct nlmsghdr header;
        struct inet_diag_req_v2 query;
    } request = {
        {.nlmsg_len = sizeof request, .nlmsg_type = SOCK_DIAG_BY_FAMILY, .nlmsg_flags = NLM_F_REQUEST},
        diag_query(client)};
    struct {
        struct nlmsghdr header;
        struct inet_diag_msg found;
    } reply = {0};

    const int kernel = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    if (kernel < 0) {
        return false;
    }
    /* The kernel has answered by the time that send() returns. */
    const bool is_found = send(kernel, &request, sizeof request, 0) == sizeof request &&
                          recv(kernel, &reply, sizeof reply, MSG_DONTWAIT) == sizeof reply &&
                          reply.header.nlmsg_type == SOCK_DIAG_BY_FAMILY;
    close(kernel);
    client->state = reply.found.idiag_state;
    client->inode = reply.found.idiag_inode;
    client->uid = reply.found.idiag_uid;
    return is_found;
}

bool socket_owner_by_sock_diag(int connection, uid_t *owner)
{
    return look_up(connection, complete_by_sock_diag, owner);
}

/* --- /proc/net --- */

/* "0100007F:222E": one or four 32-bit words in hex, each as this processor reads it, and then the port. */
static endpoint parse_endpoint(const char *text)
{
    enum {
        WORD_DIGITS = 8
    };
    endpoint parsed = {0};
    int words = 0;
    for (; words < IPV6_WORDS && strcspn(text, ":") >= WORD_DIGITS; text += WORD_DIGITS) {
        char word[WORD_DIGITS + 1] = "";
        memcpy(word, text, WORD_DIGITS);
        parsed.address.s6_addr32[words++] = (uint32_t)strtoul(word, NULL, 16);
    }
    if (words == 1) {
        parsed.address = ipv4_mapped(parsed.address.s6_addr32[0]);
    }
    parsed.port = *text == ':' ? htons((uint16_t)strtoul(text + 1, NULL, 16)) : 0;
    return parsed;
}

static bool parse_row(char *line, socket_entry *row)
{
    enum {
        LOCAL = 1,
        REMOTE = 2,
        STATE = 3,
        UID = 7,
        INODE = 9
    };
    const char *columns[INODE + 1];
    char *rest = NULL;
    for (size_t i = 0; i < COUNT_OF(columns); i++) {
        columns[i] = strtok_r(i == 0 ? line : NULL, " ", &rest);
        if (columns[i] == NULL) {
            return false;
        }
    }
    *row = (socket_entry){.local = parse_endpoint(columns[LOCAL]),
                          .remote = parse_endpoint(columns[REMOTE]),
                          .state = strtoul(columns[STATE], NULL, 16),
                          .inode = strtoul(columns[INODE], NULL, 10),
                          .uid = (uid_t)strtoul(columns[UID], NULL, 10)};
    return true;
}

static bool complete_from_table(const char *path, socket_entry *client)
{
    FILE *const table = fopen(path, "re");
    if (table == NULL) {
        return false;
    }
    char line[512];
    socket_entry row;
    bool is_found = false;
    while (!is_found && fgets(line, sizeof line, table) != NULL) {
        is_found = parse_row(line, &row) && is_open(&row) && endpoints_match(&row.local, &client->local) &&
                   endpoints_match(&row.remote, &client->remote);
    }
    fclose(table);
    if (is_found) {
        *client = row;
    }
    return is_found;
}

static bool complete_by_proc(socket_entry *client)
{
    return complete_from_table("/proc/net/tcp", client) || complete_from_table("/proc/net/tcp6", client);
}

bool socket_owner_by_proc(int connection, uid_t *owner)
{
    return look_up(connection, complete_by_proc, owner);
}

/* --- Choosing between them --- */

static socket_owner_lookup *first_working_lookup(int connection)
{
    static socket_owner_lookup *const LOOKUPS[] = {socket_owner_by_sock_diag, socket_owner_by_proc};
    for (size_t i = 0; i < COUNT_OF(LOOKUPS); i++) {
        uid_t owner = 0;
        if (LOOKUPS[i](connection, &owner) && owner == geteuid()) {
            return LOOKUPS[i];
        }
    }
    return NULL;
}

socket_owner_lookup *socket_owner_choose(int listening)
{
    socket_address address = {0};
    socklen_t size = sizeof address;
    if (getsockname(listening, &address.any, &size) != 0) {
        return NULL;
    }
    /* On a port of its own, since real clients may be waiting on this one. */
    *(address.any.sa_family == AF_INET ? &address.ipv4.sin_port : &address.ipv6.sin6_port) = 0;
    const int server = socket(address.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    const int client = socket(address.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    const bool is_connected = server >= 0 && client >= 0 && bind(server, &address.any, size) == 0 &&
                              listen(server, 1) == 0 && getsockname(server, &address.any, &size) == 0 &&
                              connect(client, &address.any, size) == 0;
    const int accepted = is_connected ? accept4(server, NULL, NULL, SOCK_CLOEXEC) : -1;
    socket_owner_lookup *const chosen = accepted >= 0 ? first_working_lookup(accepted) : NULL;
    const int opened[] = {client, accepted, server};
    for (size_t i = 0; i < COUNT_OF(opened); i++) {
        if (opened[i] >= 0) {
            close(opened[i]);
        }
    }
    return chosen;
}
