#include "server/users/socket_owner.h"
#include "protocol/base/memory.h"
#include "tests/support/checks.h"

#include <netdb.h>
#include <unistd.h>

typedef struct {
    int listening;
    int client;
    int accepted;
} connection;

static struct addrinfo *address_of(const char *host, const char *port)
{
    const struct addrinfo hints = {.ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM};
    struct addrinfo *found = NULL;
    assert_count(getaddrinfo(host, port, &hints, &found), 0);
    return found;
}

/* Only root can make a socket that is another's. */
static uid_t client_uid(void)
{
    return getuid() == 0 ? 4321 : getuid();
}

static int listen_on(const char *host)
{
    struct addrinfo *const address = address_of(host, "0");
    const int listening = socket(address->ai_family, SOCK_STREAM, 0);
    const bool is_bound = listening >= 0 && bind(listening, address->ai_addr, address->ai_addrlen) == 0;
    freeaddrinfo(address);
    if (!is_bound) {
        cr_skip_test("this machine has no address %s", host);
    }
    assert_count(listen(listening, 1), 0);
    return listening;
}

static connection connect_ends(const char *server_host, const char *client_target)
{
    connection made = {.listening = listen_on(server_host)};
    close(listen_on(client_target)); /* to skip where the client's family is missing */
    struct sockaddr_storage bound;
    socklen_t size = sizeof bound;
    char port[NI_MAXSERV];
    getsockname(made.listening, (struct sockaddr *)&bound, &size);
    getnameinfo((struct sockaddr *)&bound, size, NULL, 0, port, sizeof port, NI_NUMERICSERV);

    struct addrinfo *const target = address_of(client_target, port);
    assert_count(seteuid(client_uid()), 0);
    made.client = socket(target->ai_family, SOCK_STREAM, 0);
    assert_count(seteuid(getuid()), 0);
    assert_count(connect(made.client, target->ai_addr, target->ai_addrlen), 0);
    freeaddrinfo(target);
    made.accepted = accept(made.listening, NULL, NULL);
    return made;
}

static void assert_owner(socket_owner_lookup *lookup, connection ends)
{
    /* Linux may skip a row of /proc/net/tcp while other tests' sockets come and go. */
    uid_t owner = 0;
    while (!lookup(ends.accepted, &owner)) {
        pause_briefly("a socket's owner");
    }
    assert_count(owner, client_uid());
}

static void check_lookups(const char *server_host, const char *client_target)
{
    for (int resets = 0; resets < 2; resets++) {
        const connection ends = connect_ends(server_host, client_target);
        socket_owner_lookup *const lookups[] = {socket_owner_choose(ends.listening), socket_owner_by_proc};
        cr_assert(lookups[0] != NULL);
        for (size_t i = 0; i < COUNT_OF(lookups); i++) {
            assert_owner(lookups[i], ends);
        }
        if (resets) {
            setsockopt(ends.client, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = true},
                       sizeof(struct linger));
        } else {
            shutdown(ends.client, SHUT_WR); /* as a client may that has sent all of its request */
            assert_owner(lookups[0], ends);
        }
        close(ends.client);
        for (size_t i = 0; i < COUNT_OF(lookups); i++) {
            uid_t owner = 0;
            cr_assert_not(lookups[i](ends.accepted, &owner), "a closed socket belongs to uid %u", owner);
        }
        close(ends.accepted);
        close(ends.listening);
    }
}

Test(socket_owner, is_known_over_ipv4_until_the_client_closes)
{
    check_lookups("127.0.0.1", "127.0.0.1");
    check_lookups("127.0.0.2", "127.0.0.2");
}

Test(socket_owner, is_known_over_ipv6_until_the_client_closes)
{
    check_lookups("::1", "::1");
}

Test(socket_owner, is_known_when_either_end_has_a_mapped_address)
{
    check_lookups("127.0.0.1", "::ffff:127.0.0.1");
    check_lookups("::ffff:127.0.0.1", "127.0.0.1");
    check_lookups("::ffff:127.0.0.1", "::ffff:127.0.0.1");
}
