/* Which account owns the other end of a TCP connection on loopback. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* False unless the kernel names the owner of a socket that is still open. */
typedef bool socket_owner_lookup(int connection, uid_t *owner);

/* One message to the kernel: see sock_diag(7). */
socket_owner_lookup socket_owner_by_sock_diag;

/* Reads every row of /proc/net/tcp and tcp6. This is for kernels without sock_diag, such as gVisor. */
socket_owner_lookup socket_owner_by_proc;

/* The first of those that is right about a trial connection on the address of `listening`, or NULL. */
socket_owner_lookup *socket_owner_choose(int listening);
