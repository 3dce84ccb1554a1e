#include "server/api/systemd.h"

#include "protocol/base/memory.h"
#include "protocol/base/portable.h"
#include "server/jobs/executor.h"

#include <inttypes.h>
#include <systemd/sd-daemon.h>

static const int64_t MAX_INTERVAL_MS = 5000;

struct systemd_link {
    store *store;
    queue *queue;
    uv_timer_t timer;
    bool is_pinging;
};

/* The STATUS is the line that `systemctl status` shows. */
static void notify(const systemd_link *self, const char *state)
{
    const int64_t *const counts = queue_counts(self->queue);
    failure why;
    const char *error =
        executor_is_healthy(queue_executor(self->queue), &why) ? store_error(self->store) : why.detail;
    error = error == NULL && queue_is_paused(self->queue) ? "paused" : error;
    sd_notifyf(false, "%s\nSTATUS=%" PRId64 " running, %" PRId64 " queued; %s", state, counts[JOB_RUNNING],
               counts[JOB_QUEUED], error != NULL ? error : "ok");
}

static void on_store_answered(void *context, json_t *rows, const failure *why)
{
    (void)rows;
    (void)why;
    systemd_link *const self = context;
    self->is_pinging = false;
    notify(self, "WATCHDOG=1");
}

static void on_timer(uv_timer_t *timer)
{
    systemd_link *const self = timer->data;
    if (!self->is_pinging) {
        self->is_pinging = true;
        store_ping(self->store, (store_listener){on_store_answered, self});
    }
}

systemd_link *systemd_open(runtime *daemon, store *records, queue *jobs)
{
    systemd_link *const self = must_allocate(sizeof *self);
    *self = (systemd_link){.store = records, .queue = jobs, .timer.data = self};
    uv_timer_init(&daemon->loop, &self->timer);
    notify(self, "READY=1");

    uint64_t watchdog_us = 0;
    int64_t interval_ms = MAX_INTERVAL_MS;
    if (sd_watchdog_enabled(false, &watchdog_us) > 0) {
        interval_ms = lesser(interval_ms, (int64_t)(watchdog_us / 3000 + 1));
    }
    uv_timer_start(&self->timer, on_timer, (uint64_t)interval_ms, (uint64_t)interval_ms);
    return self;
}

void systemd_stop(systemd_link *self)
{
    uv_timer_stop(&self->timer);
    sd_notify(false, "STOPPING=1");
}

void systemd_close(systemd_link *self)
{
    close_and_free(&self->timer);
}
