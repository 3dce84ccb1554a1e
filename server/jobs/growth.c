#include "server/jobs/growth.h"

#include "protocol/base/json_text.h"
#include "protocol/base/memory.h"
#include "protocol/base/portable.h"
#include "protocol/base/text.h"
#include "server/store/quota.h"

#include <stdlib.h>

/* --- Memory --- */

static int64_t memory_limit(const job *self, resource type)
{
    fleet *const devices = self->owner->owner->fleet;
    const device_load *const loads = fleet_loads(devices);
    return type == RESOURCE_HOST_MEMORY
               ? host_memory(loads, fleet_size(devices))
               : largest_memory(loads, fleet_size(devices), loads[self->device].type);
}

bool growth_fits_alone(const job *self, resource_request refused)
{
    const int64_t limit = memory_limit(self, refused.type);
    return limit == 0 || refused.bytes <= limit;
}

resource_grant growth_of_memory(job *self, resource_request request)
{
    fleet *const devices = self->owner->owner->fleet;
    device_load *const loads = fleet_loads(devices);
    const bool is_host = request.type == RESOURCE_HOST_MEMORY;
    const int64_t held = is_host ? self->place.host_bytes : self->place.reserved_bytes;
    const int64_t spare = is_host ? scheduler_spare_host_memory(loads, fleet_size(devices))
                                  : scheduler_spare_memory(loads, fleet_size(devices), self->device);
    const int64_t lacking = greater(request.bytes - held, 0);
    resource_grant grant = {.bytes = held};
    if (lacking > spare) {
        const bool is_gpu = !is_host && loads[self->device].type == BACKEND_CUDA;
        fail(&grant.refusal, FAIL_OUT_OF_MEMORY, NULL,
             "the job came to need at least %s of memory, and %s offers %s",
             phrase_of_bytes((double)request.bytes).text, is_gpu ? "the largest GPU" : "the host",
             phrase_of_bytes((double)memory_limit(self, request.type)).text);
        return grant;
    }
    /* A little more, so that a job which grows slowly seldom asks. */
    const int64_t added = lacking + lesser(request.bytes, spare - lacking) / 4;
    scheduler_grow(&loads[self->device], self->stream, is_host ? 0 : added, is_host ? added : 0);
    grant.bytes += added;
    return grant;
}

void growth_reserve_for_retry(job *self, resource_request refused)
{
    /* It may go on growing, so it waits for twice as much, unless other programs hold that. */
    if (refused.type == RESOURCE_HOST_MEMORY) {
        self->place.host_bytes =
            greater(refused.bytes, lesser(2 * refused.bytes, memory_limit(self, refused.type)));
    } else {
        const int64_t available = fleet_loads(self->owner->owner->fleet)[self->device].memory_available;
        self->place.memory_bytes = greater(refused.bytes, lesser(2 * refused.bytes, available));
    }
}

/* --- Disk --- */

typedef struct {
    queue *jobs;
    int64_t id;
    int attempt;
    resource_request request;
    growth_callback *callback;
} disk_question;

static resource_grant grant_of(const disk_question *asked, const json_t *row, const failure *why)
{
    resource_grant grant = {.bytes = json_integer_at(row, "bytes")};
    if (row == NULL) {
        fail(&grant.refusal, FAIL_STORAGE, NULL, "its use of the quota cannot be recorded: %s", why->detail);
    } else if (grant.bytes < asked->request.bytes) {
        fail(&grant.refusal, FAIL_STORAGE, NULL,
             "the job came to need at least %s of disk, and your other jobs and uploads leave %s of your "
             "quota of %s",
             phrase_of_bytes((double)asked->request.bytes).text,
             phrase_of_bytes(json_number_at(row, "room")).text,
             phrase_of_bytes((double)asked->jobs->owner->settings.disk_quota).text);
    }
    return grant;
}

static void on_reserved(void *context, json_t *rows, const failure *why)
{
    disk_question *const asked = context;
    job *const subject = job_find(asked->jobs, asked->id);
    if (subject != NULL && subject->attempts == asked->attempt &&
        (subject->phase == RUNNING || subject->phase == SUBMITTED) && !asked->jobs->owner->stopping) {
        const resource_grant grant = grant_of(asked, json_array_get(rows, 0), why);
        asked->callback(subject, asked->request, &grant);
    }
    free(asked);
}

void growth_of_disk(job *self, int64_t bytes, growth_callback *callback)
{
    service *const daemon = self->owner->owner;
    disk_question *const asked = must_allocate(sizeof *asked);
    *asked = (disk_question){self->owner, self->place.id, self->attempts, {RESOURCE_DISK, bytes}, callback};

    /* A job in Slurm may have been sent by a daemon that had a quota, where this one has none. */
    const int64_t quota = daemon->settings.disk_quota > 0 ? daemon->settings.disk_quota : INT64_MAX / 2;
    quota_reserve(daemon->store, self->place.id, bytes, quota, (store_listener){on_reserved, asked});
}
