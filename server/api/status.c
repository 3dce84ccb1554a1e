/* The routes that describe the daemon. None of them touches the store. */
#include "protocol/base/clock.h"
#include "protocol/base/json_text.h"
#include "protocol/base/memory.h"
#include "protocol/job/describe.h"
#include "protocol/kinds/kinds.h"
#include "protocol/kinds/sequels.h"
#include "server/api/handlers.h"
#include "server/http/reply.h"
#include "server/jobs/executor.h"
#include "server/jobs/queue.h"

#include <math.h>
#include <stdlib.h>

const char *status_state(const api_context *api)
{
    if (queue_is_paused(api->queue)) {
        return "paused";
    }
    return executor_is_healthy(queue_executor(api->queue), &(failure){0}) ? "ok" : "degraded";
}

static json_t *describe_jobs(const api_context *api)
{
    json_t *const jobs = json_object();
    for (job_state state = 0; state < JOB_STATES; state++) {
        json_object_set_new(jobs, JOB_STATE_NAMES[state], json_integer(queue_counts(api->queue)[state]));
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

static char *write_status(const api_context *api)
{
    const double now = clock_seconds();
    // clang-format off
    json_t *const status = json_pack(
        "{s:s, s:I, s:s, s:o, s:o, s:o, s:o, s:s?, s:s?, s:o}",
        "version", GPUSIM_VERSION,
        "uptime_s", (json_int_t)floor(now - api->runtime->started_at),
        "state", status_state(api),
        "jobs", describe_jobs(api),
        "users", describe_users(api->users),
        "recent", describe_recent(&api->monitor->counts, now),
        "devices", executor_describe_devices(queue_executor(api->queue)),
        "no_gpu", executor_missing_gpu(queue_executor(api->queue)),
        "storage", store_error(api->store),
        "limits", settings_limits(&api->runtime->settings));
    // clang-format on
    char *const text = json_write(status);
    json_decref(status);
    return text;
}

/* Requests handled in one MHD_run share one text. No client can have learnt of a change in between. */
void handle_status(request *self)
{
    api_context *const api = self->api;
    if (api->status == NULL || api->status_run_count != self->http->run_count) {
        free(api->status);
        api->status_run_count = self->http->run_count;
        api->status = write_status(api);
    }
    reply_text(self, MHD_HTTP_OK, must_copy(api->status));
}

void handle_health(request *self)
{
    failure why;
    if (queue_is_paused(self->api->queue) || executor_is_healthy(queue_executor(self->api->queue), &why)) {
        reply_json(self, MHD_HTTP_OK,
                   json_pack("{s:s, s:s?}", "state", status_state(self->api), "storage",
                             store_error(self->api->store)));
    } else {
        reply_problem(self, &why);
    }
}

void handle_kinds(request *self)
{
    json_t *const described = describe_kinds(KINDS);
    const json_t *const kinds = json_object_get(described, "kinds");
    for (size_t i = 0; i < json_array_size(kinds); i++) {
        json_object_set_new(json_array_get(kinds, i), "sequels", describe_sequels(KINDS[i]->name));
    }
    reply_json(self, MHD_HTTP_OK, described);
}

void handle_whoami(request *self)
{
    reply_json(self, MHD_HTTP_OK,
               json_pack("{s:s, s:b}", "user", self->caller.who->name, "admin", self->caller.is_admin));
}
