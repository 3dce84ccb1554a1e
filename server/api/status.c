/* The routes that describe the daemon. None of them touches the store. */
#include "protocol/base/clock.h"
#include "protocol/base/json_text.h"
#include "protocol/base/memory.h"
#include "server/api/handlers.h"
#include "server/http/reply.h"
#include "server/jobs/executor.h"
#include "server/jobs/queue.h"

#include <math.h>

const char *status_state(const service *owner)
{
    if (queue_is_paused(owner->queue)) {
        return "paused";
    }
    return executor_is_healthy(queue_executor(owner->queue), &(failure){0}) ? "ok" : "degraded";
}

static json_t *describe_jobs(const service *owner)
{
    json_t *const jobs = json_object();
    for (job_state state = 0; state < JOB_STATES; state++) {
        json_object_set_new(jobs, JOB_STATE_NAMES[state], json_integer(queue_counts(owner->queue)[state]));
    }
    return jobs;
}

static json_t *describe_users(const users *all)
{
    json_t *const active = json_array();
    const user *one = NULL;
    SLIST_FOREACH (one, &all->latest_first, link) {
        if (one->queued + one->running > 0) {
            json_array_insert_new(active, 0,
                                  json_pack("{s:s, s:I, s:I}", "user", one->name, "queued",
                                            (json_int_t)one->queued, "running", (json_int_t)one->running));
        }
    }
    return active;
}

static json_t *describe_recent(const counters *counts, double now)
{
    const throughput done = counters_recent(counts, now);
    return json_pack("{s:i, s:I, s:f}", "seconds", RECENT_SECONDS, "jobs_ended", (json_int_t)done.jobs,
                     "device_s", round(done.device_seconds * 1e3) / 1e3);
}

static char *write_status(const service *owner)
{
    const double now = clock_seconds();
    // clang-format off
    json_t *const status = json_pack(
        "{s:s, s:I, s:s, s:o, s:o, s:o, s:o, s:s?, s:s?, s:o}",
        "version", GPUSIM_VERSION,
        "uptime_s", (json_int_t)floor(now - owner->started_at),
        "state", status_state(owner),
        "jobs", describe_jobs(owner),
        "users", describe_users(&owner->users),
        "recent", describe_recent(&owner->monitor.counts, now),
        "devices", executor_describe_devices(queue_executor(owner->queue)),
        "no_gpu", executor_missing_gpu(queue_executor(owner->queue)),
        "storage", store_trouble(owner->store),
        "limits", settings_limits(&owner->settings));
    // clang-format on
    char *const text = json_write(status);
    json_decref(status);
    return text;
}

/* Nobody can have been told of a change since the text was made, so it is never seen to be stale. */
void handle_status(request *self)
{
    service *const owner = self->owner;
    if (owner->status == NULL) {
        owner->status = write_status(owner);
    }
    reply_text(self, MHD_HTTP_OK, must_copy(owner->status));
}

void handle_health(request *self)
{
    failure why;
    if (queue_is_paused(self->owner->queue) ||
        executor_is_healthy(queue_executor(self->owner->queue), &why)) {
        reply_json(self, MHD_HTTP_OK,
                   json_pack("{s:s, s:s?}", "state", status_state(self->owner), "storage",
                             store_trouble(self->owner->store)));
    } else {
        reply_problem(self, &why);
    }
}

void handle_kinds(request *self)
{
    reply_json(self, MHD_HTTP_OK, spec_describe_kinds());
}
