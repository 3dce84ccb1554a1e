/* The routes that describe the daemon. None of them touches the store. */
#include "protocol/clock.h"
#include "server/devices/fleet.h"
#include "server/http/handlers.h"
#include "server/http/reply.h"
#include "server/jobs/queue.h"

#include <math.h>

const char *status_state(const service *owner)
{
    if (queue_is_paused(owner->queue)) {
        return "paused";
    }
    return fleet_is_healthy(owner->fleet, &(failure){0}) ? "ok" : "degraded";
}

void handle_status(request *self)
{
    const service *const owner = self->owner;
    json_t *const jobs = json_object();
    for (job_state state = 0; state < JOB_STATES; state++) {
        json_object_set_new(jobs, JOB_STATE_NAMES[state], json_integer(queue_counts(owner->queue)[state]));
    }
    reply_json(self, MHD_HTTP_OK,
               json_pack("{s:s, s:I, s:s, s:o, s:o, s:s?, s:s?, s:o}", "version", GPUSIM_VERSION, "uptime_s",
                         (json_int_t)floor(clock_seconds() - owner->started_at), "state", status_state(owner),
                         "jobs", jobs, "devices", fleet_describe(owner->fleet), "no_gpu",
                         fleet_missing_gpu(owner->fleet), "storage", store_trouble(owner->store), "limits",
                         settings_limits(&owner->settings)));
}

void handle_health(request *self)
{
    failure why;
    if (queue_is_paused(self->owner->queue) || fleet_is_healthy(self->owner->fleet, &why)) {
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
