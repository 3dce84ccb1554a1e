#include "server/jobs/disk_reservation.h"

#include "protocol/base/json_text.h"
#include "protocol/base/memory.h"
#include "protocol/base/text.h"
#include "server/store/quota.h"

#include <stdlib.h>

typedef struct {
    job_table *jobs;
    int64_t id;
    int attempt;
    resource_request request;
    disk_grant_callback *callback;
} pending_request;

static resource_grant grant_of(const pending_request *asked, const json_t *row, const failure *why)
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
             phrase_of_bytes((double)asked->jobs->runtime->settings.disk_quota).text);
    }
    return grant;
}

static void on_reserved(void *context, json_t *rows, const failure *why)
{
    pending_request *const asked = context;
    job *const subject = job_find(asked->jobs, asked->id);
    if (subject != NULL && subject->attempts == asked->attempt && subject->phase == PHASE_ASSIGNED &&
        !asked->jobs->runtime->stopping) {
        const resource_grant grant = grant_of(asked, json_array_get(rows, 0), why);
        asked->callback(subject, asked->request, &grant);
    }
    free(asked);
}

void disk_reservation_grow(job *self, int64_t bytes, disk_grant_callback *callback)
{
    const settings *const chosen = &self->table->runtime->settings;
    pending_request *const asked = must_allocate(sizeof *asked);
    *asked = (pending_request){self->table, self->entry.id, self->attempts, {RESOURCE_DISK, bytes}, callback};

    /* An adopted job may have been started by a daemon that had a quota, where this one has none. */
    const int64_t quota = chosen->disk_quota > 0 ? chosen->disk_quota : INT64_MAX / 2;
    quota_reserve(self->table->store, self->entry.id, bytes, quota, (store_listener){on_reserved, asked});
}
