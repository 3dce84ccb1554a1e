#include "server/api/long_poll.h"

#include "protocol/base/memory.h"
#include "server/api/context.h"
#include "server/http/auth.h"
#include "server/jobs/queue.h"

#include <math.h>
#include <stdlib.h>

/* Watching the socket takes several system calls, which a quick job is spared. */
static const double UNWATCHED_SECONDS = 0.05;

typedef struct {
    request *req;
    request_handler *then;
    request_handler *on_ending;
    watcher job;
    uv_timer_t timer;
    double watched_seconds; /* the rest of the wait */
    uv_poll_t hang_up;      /* MHD does not watch a suspended connection */
    bool has_hang_up;
    int open_handles;
} long_poll;

static void on_closed(uv_handle_t *handle)
{
    long_poll *const self = handle->data;
    if (--self->open_handles == 0) {
        free(self);
    }
}

static void finish(long_poll *self, request_handler *handler)
{
    uv_close((uv_handle_t *)&self->timer, on_closed);
    if (self->has_hang_up) {
        uv_close((uv_handle_t *)&self->hang_up, on_closed);
    }
    self->req->interrupt = NULL;
    if (!auth_refuse_if_revoked(self->req)) {
        handler(self->req);
    }
}

static void on_job_end(void *context)
{
    long_poll *const self = context;
    finish(self, self->then);
}

static void on_job_ending(void *context)
{
    long_poll *const self = context;
    finish(self, self->on_ending);
}

static void stop_waiting(void *context)
{
    long_poll *const self = context;
    queue_unwatch(&self->job);
    finish(self, self->then);
}

static void on_deadline(uv_timer_t *timer)
{
    stop_waiting(timer->data);
}

static void on_hang_up(uv_poll_t *poll, int status, int events)
{
    (void)status;
    (void)events;
    stop_waiting(poll->data);
}

static void start_timer(long_poll *self, uv_timer_cb on_expiry, double seconds)
{
    uv_timer_start(&self->timer, on_expiry, (uint64_t)ceil(seconds * 1e3), 0);
}

static void watch_socket(uv_timer_t *timer)
{
    long_poll *const self = timer->data;
    self->has_hang_up = uv_poll_init_socket(timer->loop, &self->hang_up, self->req->connection->socket) == 0;
    if (self->has_hang_up) {
        self->open_handles++;
        uv_poll_start(&self->hang_up, UV_DISCONNECT, on_hang_up);
    }
    start_timer(self, on_deadline, self->watched_seconds);
}

void long_poll_start(request *self, double seconds, request_handler *then, request_handler *on_ending)
{
    long_poll *const wait = must_allocate(sizeof *wait);
    *wait = (long_poll){.req = self,
                        .then = then,
                        .on_ending = on_ending,
                        .job = {.on_end = on_job_end, .on_ending = on_job_ending, .context = wait},
                        .timer.data = wait,
                        .watched_seconds = seconds - UNWATCHED_SECONDS,
                        .hang_up.data = wait,
                        .open_handles = 1};
    if (seconds == 0 || !queue_watch(self->api->queue, self->id, &wait->job)) {
        free(wait);
        then(self);
        return;
    }
    self->interrupt = stop_waiting;
    self->interrupt_context = wait;
    uv_timer_init(&self->api->runtime->loop, &wait->timer);
    start_timer(wait, wait->watched_seconds > 0 ? watch_socket : on_deadline,
                fmin(seconds, UNWATCHED_SECONDS));
}
