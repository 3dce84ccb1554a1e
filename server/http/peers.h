/*
 * The open connections of one listener. MHD times out only one that is silent, so a client that sends a byte
 * now and then is given a deadline here.
 */
#pragma once

#include "server/base/settings.h"
#include "server/users/socket_owner.h"

#include <sys/queue.h>
#include <sys/types.h>

typedef struct peer {
    int socket;
    bool is_local;                   /* on the Unix socket, and so has a uid */
    socket_owner_lookup *find_owner; /* which gives it one on a personal daemon */
    uid_t uid;
    double deadline; /* by clock_seconds; 0 while it is the daemon that is busy */
    LIST_ENTRY(peer) link;
} peer;

typedef struct {
    const settings *limits;
    bool are_local;
    socket_owner_lookup *find_owner;
    LIST_HEAD(, peer) open;
} peers;

/* A connection that is one too many for its user is hung up on at once. */
peer *peers_add(peers *all, int socket);
void peers_remove(peer *closed);

/* Sets `uid`, asking the kernel only once a connection. False if the client has closed its socket. */
bool peer_find_owner(peer *client);

/* MHD then finds the connection's end, and closes it. */
void peer_hang_up(const peer *client);

/* It has `client_timeout` from now to send its next headers, or to begin its body. */
void peer_expect_more(const peers *all, peer *client);

/* Each byte of a body earns a little more time. */
void peer_note_bytes(const peers *all, peer *client, size_t count);

void peers_drop_overdue(const peers *all);

/* The most that one address, or one user of the Unix socket, may have open. */
int64_t peers_most_each(const settings *limits);
