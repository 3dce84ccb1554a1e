#include "server/api/long_poll.h"

#include "protocol/base/memory.h"
#include "server/api/context.h"
#include "server/http/auth.h"
#include "server/jobs/queue.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    request *req;
    request_handler *then;
    watcher job;
    uv_timer_t deadline;
    uv_poll_t hang_up; /* MHD does not watch a suspended connection */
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

static void finish(void *context)
{
    long_poll *const self = context;
    uv_close((uv_handle_t *)&self->deadline, on_closed);
    if (self->has_hang_up) {
        uv_close((uv_handle_t *)&self->hang_up, on_closed);
    }
    self->req->interrupt = NULL;
    if (!auth_refuse_if_revoked(self->req)) {
        self->then(self->req);
    }
}

static void stop_waiting(void *context)
{
    long_poll *const self = context;
    queue_unwatch(&self->job);
    finish(self);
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

void long_poll_start(request *self, double seconds, request_handler *then)
{
    long_poll *const wait = must_allocate(sizeof *wait);
    *wait = (long_poll){.req = self,
                        .then = then,
                        .job = {.on_end = finish, .context = wait},
                        .deadline.data = wait,
                        .hang_up.data = wait};
    if (seconds == 0 || !queue_watch(self->api->queue, self->id, &wait->job)) {
        free(wait);
        then(self);
        return;
    }
    self->interrupt = stop_waiting;
    self->interrupt_context = wait;
    uv_timer_init(&self->api->runtime->loop, &wait->deadline);
    uv_timer_start(&wait->deadline, on_deadline, (uint64_t)ceil(seconds * 1e3), 0);
    wait->has_hang_up =
        uv_poll_init_socket(&self->api->runtime->loop, &wait->hang_up, self->connection->socket) == 0;
    if (wait->has_hang_up) {
        uv_poll_start(&wait->hang_up, UV_DISCONNECT, on_hang_up);
    }
    wait->open_handles = 1 + wait->has_hang_up;
}
