#include "server/api/waiting.h"

#include "protocol/base/memory.h"
#include "protocol/base/number.h"
#include "server/http/admission.h"
#include "server/http/reply.h"
#include "server/jobs/queue.h"

#include <math.h>
#include <stdlib.h>

static const double MAX_SECONDS = 3600;

typedef struct {
    request *asked;
    request_handler *then;
    watcher job;
    uv_timer_t deadline;
    uv_poll_t hang_up; /* MHD does not watch a suspended connection */
    bool has_hang_up;
    int open_handles;
} waiting;

bool waiting_read_seconds(request *self, double *seconds)
{
    const char *const text = request_query(self, "wait");
    *seconds = 0;
    if (text != NULL && !(number_read_real(text, seconds) && *seconds >= 0 && *seconds <= MAX_SECONDS)) {
        refuse(self, FAIL_INVALID, "wait must be a number of seconds from 0 to %g, not \"%.60s\"",
               MAX_SECONDS, text);
        return false;
    }
    return true;
}

static void on_closed(uv_handle_t *handle)
{
    waiting *const self = handle->data;
    if (--self->open_handles == 0) {
        free(self);
    }
}

static void finish(void *context)
{
    waiting *const self = context;
    uv_close((uv_handle_t *)&self->deadline, on_closed);
    if (self->has_hang_up) {
        uv_close((uv_handle_t *)&self->hang_up, on_closed);
    }
    self->asked->interrupt = NULL;
    if (!admission_refuse_if_revoked(self->asked)) {
        self->then(self->asked);
    }
}

static void give_up(void *context)
{
    waiting *const self = context;
    queue_unwatch(&self->job);
    finish(self);
}

static void on_deadline(uv_timer_t *timer)
{
    give_up(timer->data);
}

static void on_hang_up(uv_poll_t *poll, int status, int events)
{
    (void)status;
    (void)events;
    give_up(poll->data);
}

void waiting_start(request *self, double seconds, request_handler *then)
{
    waiting *const held = must_allocate(sizeof *held);
    *held = (waiting){.asked = self,
                      .then = then,
                      .job = {.on_end = finish, .context = held},
                      .deadline.data = held,
                      .hang_up.data = held};
    if (seconds == 0 || !queue_watch(self->owner->queue, self->id, &held->job)) {
        free(held);
        then(self);
        return;
    }
    self->interrupt = give_up;
    self->interrupt_context = held;
    uv_timer_init(&self->owner->loop, &held->deadline);
    uv_timer_start(&held->deadline, on_deadline, (uint64_t)ceil(seconds * 1e3), 0);
    held->has_hang_up = uv_poll_init_socket(&self->owner->loop, &held->hang_up, self->peer->socket) == 0;
    if (held->has_hang_up) {
        uv_poll_start(&held->hang_up, UV_DISCONNECT, on_hang_up);
    }
    held->open_handles = 1 + held->has_hang_up;
}
