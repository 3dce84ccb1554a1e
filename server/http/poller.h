/* Runs a libmicrohttpd (MHD) daemon from the libuv loop, by polling its epoll descriptor. */
#pragma once

#include <microhttpd.h>
#include <stdbool.h>
#include <uv.h>

typedef struct poller poller;

/* Takes ownership of `daemon`. Adds 1 to `*run_count` after each MHD_run. */
poller *poller_open(uv_loop_t *loop, struct MHD_Daemon *daemon, uint64_t *run_count);

/* Sends the last replies and stops the daemon. MHD aborts if a connection is still suspended. */
void poller_close(poller *self);

/* Has MHD run in the loop's next iteration, for work that its descriptor does not signal. */
void poller_wake(poller *self);

void poller_suspend(poller *self, struct MHD_Connection *connection);
void poller_resume(poller *self, struct MHD_Connection *connection);
bool poller_has_suspended(const poller *self);
