#include "server/devices/probe.h"

#include "protocol/json_text.h"
#include "protocol/message.h"
#include "server/devices/child.h"

/* Loading the driver can take this long on a machine with many cards. */
static const uint64_t PATIENCE_MS = 60000;

typedef struct {
    child *process; /* NULL once it is gone */
    int count;
    failure *why;
} probe;

static void on_message(void *context, json_t *message)
{
    probe *const self = context;
    if (message_is(message, "found")) {
        self->count = (int)json_integer_at(message, "gpus");
        fail(self->why, FAIL_UNAVAILABLE, NULL, "%s", json_string_at(message, "reason"));
    }
}

static void on_silent(void *context)
{
    (void)context;
}

static void on_gone(void *context, const char *how)
{
    probe *const self = context;
    self->process = NULL;
    if (self->why->code == FAIL_NONE) {
        fail(self->why, FAIL_UNAVAILABLE, NULL, "the search for GPUs %s", how);
    }
}

static void on_overdue(uv_timer_t *timer)
{
    probe *const self = timer->data;
    child_abandon(self->process);
    on_gone(self, "hung");
    uv_stop(timer->loop);
}

int probe_gpus(service *owner, failure *why)
{
    *why = (failure){0};
    probe self = {.why = why};
    const char *const arguments[] = {owner->settings.worker, "probe", NULL};
    self.process =
        child_start(&owner->loop, arguments, (child_listener){on_message, on_silent, on_gone, &self}, why);

    uv_timer_t deadline = {.data = &self};
    uv_timer_init(&owner->loop, &deadline);
    uv_timer_start(&deadline, on_overdue, PATIENCE_MS, 0);
    while (self.process != NULL && !owner->stopping) {
        uv_run(&owner->loop, UV_RUN_ONCE);
    }
    if (self.process != NULL) {
        child_abandon(self.process);
    }
    uv_close((uv_handle_t *)&deadline, NULL);
    uv_run(&owner->loop, UV_RUN_NOWAIT); /* the timer must be closed before it leaves the stack */
    return self.count;
}
