#include "server/http/peers.h"

#include "protocol/base/clock.h"
#include "protocol/base/memory.h"

#include <math.h>
#include <stdlib.h>
#include <sys/socket.h>

static const double MIN_BYTES_A_SECOND = 1000;
static const uid_t UNKNOWN_UID = (uid_t)-1;

/* More than requests, so that one too many of those gets an answer that says so. */
int64_t peers_most_each(const settings *limits)
{
    return 4 * limits->max_requests;
}

static bool may_stay(const peers *all, peer *added)
{
    struct ucred credentials;
    socklen_t size = sizeof credentials;
    if (getsockopt(added->socket, SOL_SOCKET, SO_PEERCRED, &credentials, &size) != 0) {
        return false;
    }
    added->uid = credentials.uid;
    int64_t count = 0;
    const peer *other = NULL;
    LIST_FOREACH (other, &all->open, link) {
        count += other->uid == added->uid;
    }
    return count < peers_most_each(all->limits);
}

peer *peers_add(peers *all, int socket)
{
    peer *const added = must_allocate(sizeof *added);
    *added = (peer){socket, all->are_local, all->find_owner, .uid = UNKNOWN_UID};
    if (all->are_local && !may_stay(all, added)) {
        peer_hang_up(added);
    }
    peer_expect_more(all, added);
    LIST_INSERT_HEAD(&all->open, added, link);
    return added;
}

void peers_remove(peer *closed)
{
    LIST_REMOVE(closed, link);
    free(closed);
}

bool peer_find_owner(peer *client)
{
    return client->uid != UNKNOWN_UID || client->find_owner(client->socket, &client->uid);
}

void peer_hang_up(const peer *client)
{
    shutdown(client->socket, SHUT_RDWR);
}

void peer_expect_more(const peers *all, peer *client)
{
    client->deadline = clock_seconds() + all->limits->client_timeout;
}

void peer_note_bytes(const peers *all, peer *client, size_t count)
{
    client->deadline = fmin(client->deadline + (double)count / MIN_BYTES_A_SECOND,
                            clock_seconds() + all->limits->client_timeout);
}

void peers_drop_overdue(const peers *all)
{
    const double now = clock_seconds();
    const peer *client = NULL;
    LIST_FOREACH (client, &all->open, link) {
        if (client->deadline > 0 && client->deadline < now) {
            peer_hang_up(client);
        }
    }
}
