/*
 * The open connections of one listener. libmicrohttpd (MHD) times out only a silent connection, so a client
 * that sends a byte now and then gets a deadline here.
 */
#pragma once

#include "server/base/settings.h"
#include "server/users/socket_owner.h"

#include <sys/queue.h>
#include <sys/types.h>

typedef struct {
    const settings *limits;
    bool is_unix;                    /* a Unix socket, on which each connection has a uid */
    socket_owner_lookup *find_owner; /* finds the uid of a TCP connection to a personal daemon */
    LIST_HEAD(, connection) open;
} connection_list;

typedef struct connection {
    const connection_list *list;
    int socket;
    uid_t uid;
    double deadline; /* by clock_seconds; 0 while the client waits for the daemon */
    LIST_ENTRY(connection) link;
} connection;

/* A connection past its user's limit is shut down at once. */
connection *connection_add(connection_list *list, int socket);
void connection_remove(connection *self);

/* Sets `uid`, asking the kernel once per connection. False if the client has closed its socket. */
bool connection_find_owner(connection *self);

/* MHD then reads the end of the stream, and closes the connection. */
void connection_shut_down(const connection *self);

/* Gives the client `client_timeout` from now to send its next headers, or to begin its body. */
void connection_reset_deadline(connection *self);

/* Each byte of a body earns a little more time. */
void connection_extend_deadline(connection *self, size_t received_bytes);

void connections_shut_down_overdue(const connection_list *list);

/* The limit for one IP address, or for one user of the Unix socket. */
int64_t connections_max_per_client(const settings *limits);
