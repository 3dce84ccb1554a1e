#include "server/http/poller.h"

#include "protocol/base/memory.h"

#include <stdlib.h>
#include <unistd.h>

enum {
    FINAL_RUNS = 8 /* to flush the last replies: each MHD_run sends only one piece of each */
};

struct poller {
    struct MHD_Daemon *daemon;
    uint64_t *run_count;
    size_t suspended;
    uv_poll_t events;
    uv_timer_t timeout;
    uv_idle_t wakeup;
    int open_handles;
};

static void on_timeout(uv_timer_t *timer);

static void run(poller *self)
{
    uv_idle_stop(&self->wakeup);
    uv_timer_stop(&self->timeout);
    MHD_run(self->daemon);
    ++*self->run_count;
    MHD_UNSIGNED_LONG_LONG milliseconds = 0;
    if (MHD_get_timeout(self->daemon, &milliseconds) == MHD_NO) {
        return;
    }
    if (milliseconds == 0) {
        poller_wake(self);
    } else {
        uv_timer_start(&self->timeout, on_timeout, milliseconds, 0);
    }
}

static void on_wakeup(uv_idle_t *idle)
{
    run(idle->data);
}

static void on_timeout(uv_timer_t *timer)
{
    run(timer->data);
}

static void on_events(uv_poll_t *poll, int status, int events)
{
    (void)status;
    (void)events;
    run(poll->data);
}

void poller_wake(poller *self)
{
    uv_idle_start(&self->wakeup, on_wakeup);
}

void poller_suspend(poller *self, struct MHD_Connection *connection)
{
    self->suspended++;
    MHD_suspend_connection(connection);
}

void poller_resume(poller *self, struct MHD_Connection *connection)
{
    self->suspended--;
    MHD_resume_connection(connection);
    poller_wake(self); /* before version 1.0, resuming does not signal the descriptor */
}

bool poller_has_suspended(const poller *self)
{
    return self->suspended > 0;
}

poller *poller_open(uv_loop_t *loop, struct MHD_Daemon *daemon, uint64_t *run_count)
{
    poller *const self = must_allocate(sizeof *self);
    *self = (poller){
        .daemon = daemon, .events.data = self, .timeout.data = self, .wakeup.data = self, .open_handles = 3};
    self->run_count = run_count;
    uv_timer_init(loop, &self->timeout);
    uv_idle_init(loop, &self->wakeup);
    uv_poll_init(loop, &self->events, MHD_get_daemon_info(daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd);
    uv_poll_start(&self->events, UV_READABLE, on_events);
    poller_wake(self);
    return self;
}

static void on_closed(uv_handle_t *handle)
{
    poller *const self = handle->data;
    if (--self->open_handles == 0) {
        free(self);
    }
}

void poller_close(poller *self)
{
    for (int i = 0; i < FINAL_RUNS; i++) {
        run(self);
    }
    uv_close((uv_handle_t *)&self->events, on_closed);

    /* Take the socket back first. MHD would shut it down, and with it the copy that systemd listens on. */
    close(MHD_quiesce_daemon(self->daemon));
    MHD_stop_daemon(self->daemon);
    uv_close((uv_handle_t *)&self->timeout, on_closed);
    uv_close((uv_handle_t *)&self->wakeup, on_closed);
}
