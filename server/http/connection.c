#include "server/http/connection.h"

#include "protocol/base/clock.h"
#include "protocol/base/memory.h"

#include <math.h>
#include <stdlib.h>
#include <sys/socket.h>

static const double MIN_BYTES_PER_SECOND = 1000;
static const uid_t UNKNOWN_UID = (uid_t)-1;

/* Above the limit on requests, so that a request past that limit can still be told why it is refused. */
int64_t connections_max_per_client(const settings *limits)
{
    return 4 * limits->max_requests;
}

static bool read_peer_uid(connection *self)
{
    struct ucred credentials;
    socklen_t size = sizeof credentials;
    if (getsockopt(self->socket, SOL_SOCKET, SO_PEERCRED, &credentials, &size) != 0) {
        return false;
    }
    self->uid = credentials.uid;
    return true;
}

static bool has_room_for(const connection_list *list, uid_t uid)
{
    int64_t count = 0;
    const connection *other = NULL;
    LIST_FOREACH (other, &list->open, link) {
        count += other->uid == uid;
    }
    return count < connections_max_per_client(list->limits);
}

connection *connection_add(connection_list *list, int socket)
{
    connection *const self = must_allocate(sizeof *self);
    *self = (connection){.list = list, .socket = socket, .uid = UNKNOWN_UID};
    if (list->is_unix && !(read_peer_uid(self) && has_room_for(list, self->uid))) {
        connection_shut_down(self);
    }
    connection_reset_deadline(self);
    LIST_INSERT_HEAD(&list->open, self, link);
    return self;
}

void connection_remove(connection *self)
{
    LIST_REMOVE(self, link);
    free(self);
}

bool connection_find_owner(connection *self)
{
    return self->uid != UNKNOWN_UID || self->list->find_owner(self->socket, &self->uid);
}

void connection_shut_down(const connection *self)
{
    shutdown(self->socket, SHUT_RDWR);
}

void connection_reset_deadline(connection *self)
{
    self->deadline = clock_seconds() + self->list->limits->client_timeout;
}

void connection_extend_deadline(connection *self, size_t received_bytes)
{
    self->deadline = fmin(self->deadline + (double)received_bytes / MIN_BYTES_PER_SECOND,
                          clock_seconds() + self->list->limits->client_timeout);
}

void connections_shut_down_overdue(const connection_list *list)
{
    const double now = clock_seconds();
    const connection *one = NULL;
    LIST_FOREACH (one, &list->open, link) {
        if (one->deadline > 0 && one->deadline < now) {
            connection_shut_down(one);
        }
    }
}
