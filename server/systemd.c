#include "server/systemd.h"

#include "protocol/base/memory.h"
#include "protocol/base/portable.h"
#include "server/executors/local/fleet.h"
#include "server/jobs/queue.h"

#include <inttypes.h>
#include <systemd/sd-daemon.h>

static const int64_t LONGEST_SILENCE_MS = 5000;

struct systemd_link {
    service *owner;
    uv_timer_t round;
    bool is_asking;
};

/* The STATUS is the line that `systemctl status` shows. */
static void tell(const service *owner, const char *news)
{
    const int64_t *const counts = queue_counts(owner->queue);
    failure why;
    const char *trouble = fleet_is_healthy(owner->fleet, &why) ? store_trouble(owner->store) : why.detail;
    trouble = trouble == NULL && queue_is_paused(owner->queue) ? "paused" : trouble;
    sd_notifyf(false, "%s\nSTATUS=%" PRId64 " running, %" PRId64 " queued; %s", news, counts[JOB_RUNNING],
               counts[JOB_QUEUED], trouble != NULL ? trouble : "ok");
}

static void on_store_answered(void *context, json_t *rows, const failure *why)
{
    (void)rows;
    (void)why;
    systemd_link *const self = context;
    self->is_asking = false;
    tell(self->owner, "WATCHDOG=1");
}

static void on_round(uv_timer_t *timer)
{
    systemd_link *const self = timer->data;
    if (!self->is_asking) {
        self->is_asking = true;
        store_ping(self->owner->store, (store_listener){on_store_answered, self});
    }
}

systemd_link *systemd_open(service *owner)
{
    systemd_link *const self = must_allocate(sizeof *self);
    *self = (systemd_link){.owner = owner, .round.data = self};
    uv_timer_init(&owner->loop, &self->round);
    tell(owner, "READY=1");

    uint64_t patience_us = 0;
    int64_t interval_ms = LONGEST_SILENCE_MS;
    if (sd_watchdog_enabled(false, &patience_us) > 0) {
        interval_ms = lesser(interval_ms, (int64_t)(patience_us / 3000 + 1));
    }
    uv_timer_start(&self->round, on_round, (uint64_t)interval_ms, (uint64_t)interval_ms);
    return self;
}

void systemd_stop(systemd_link *self)
{
    uv_timer_stop(&self->round);
    sd_notify(false, "STOPPING=1");
}

void systemd_close(systemd_link *self)
{
    close_and_free(&self->round);
}
