/* POST /v1/jobs and /v1/validate, which treat a spec alike up to the point of storing it. */
#include "protocol/base/json_text.h"
#include "protocol/base/memory.h"
#include "protocol/base/text.h"
#include "server/api/handlers.h"
#include "server/api/jobs.h"
#include "server/api/waiting.h"
#include "server/http/admission.h"
#include "server/http/large_reply.h"
#include "server/http/memory.h"
#include "server/http/reply.h"
#include "server/jobs/accepting.h"
#include "server/users/identity.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    LONGEST_KEY = 255
};

typedef struct {
    request *asked;
    double wait_seconds;
    const char *key;   /* Idempotency-Key, or NULL */
    token_text digest; /* of the body */
    vetting check;
} submission;

static void release(void *context)
{
    submission *const self = context;
    vetting_clear(&self->check);
    free(self);
}

static submission *submission_of(request *asked, service_task *on_vetted)
{
    submission *const self = must_allocate(sizeof *self);
    self->asked = asked;
    self->check = (vetting){.owner = asked->owner,
                            .asking = asked->asking,
                            .text = asked->body != NULL ? asked->body : "",
                            .length = asked->body_length,
                            .on_vetted = on_vetted,
                            .context = self};
    asked->context = self;
    asked->release = release;
    return self;
}

/* Refuses the request unless the spec is sound and its user's line has room for it. */
static bool is_acceptable(const submission *self)
{
    if (self->check.why.code != FAIL_NONE) {
        reply_problem(self->asked, &self->check.why);
        return false;
    }
    const int64_t queued = self->asked->asking.who->queued;
    const int64_t most = self->asked->owner->settings.max_queued;
    const int64_t more = proposal_job_count(&self->check.job);
    if (queued + more > most) {
        refuse(self->asked, FAIL_QUEUE_FULL,
               "you have %" PRId64 " jobs waiting, and %" PRId64 " more would pass the %" PRId64 " allowed",
               queued, more, most);
        return false;
    }
    return true;
}

static void on_room_checked(void *context, json_t *rows, const failure *why)
{
    const submission *const self = context;
    if (rows == NULL) {
        reply_problem(self->asked, why);
        return;
    }
    const bool resolved = !self->check.means.awaits_files;
    const proposal *const job = &self->check.job;
    json_t *const estimate = json_pack("{s:O, s:o?, s:o?, s:o*}", "spec", job->spec, "memory_bytes",
                                       resolved ? json_integer(job->memory_bytes) : NULL, "output_bytes",
                                       resolved ? json_integer(job->record.bytes) : NULL, "children",
                                       job->is_sweep ? json_integer(job->record.child_count) : NULL);
    reply_by_plan(self->asked,
                  (reply_plan){MHD_HTTP_OK, estimate, .is_large = self->check.length > QUICK_BYTES});
}

static void on_validated(void *context)
{
    submission *const self = context;
    const new_job *const record = &self->check.job.record;
    if (is_acceptable(self)) {
        records_check_room(self->asked->owner->store, record->user, record->bytes, record->quota,
                           (store_listener){on_room_checked, self});
    }
}

void handle_validate(request *self)
{
    vetting_start(&submission_of(self, on_validated)->check);
}

static void await_job(submission *self, int64_t id)
{
    /* The wait may be long, and the spec large. */
    vetting_clear(&self->check);
    request_drop_body(self->asked, 0);
    self->asked->id = id;
    waiting_start(self->asked, self->wait_seconds, reply_with_submitted_job);
}

static void look_up(void *context);

static void on_accepted(void *context, int64_t id, const failure *why)
{
    submission *const self = context;
    if (why->code == FAIL_CONFLICT) {
        /* Another request has changed what this one looked up. A second look gives the right reply. */
        vetting_clear(&self->check);
        look_up(self);
    } else if (id == 0) {
        reply_problem(self->asked, why);
    } else {
        await_job(self, id);
    }
}

static void on_vetted(void *context)
{
    submission *const self = context;
    if (admission_refuse_if_revoked(self->asked) || !is_acceptable(self)) {
        return;
    }
    new_job *const record = &self->check.job.record;
    record->idempotency_key = self->key;
    record->body_digest = self->key != NULL ? self->digest.text : NULL;
    accepting_start(&self->check, (acceptance_listener){on_accepted, self});
}

static void on_original_enqueued(void *context, json_t *rows, const failure *why)
{
    (void)rows;
    (void)why;
    submission *const self = context;
    await_job(self, self->asked->id);
}

static void on_key_looked_up(void *context, json_t *rows, const failure *why)
{
    submission *const self = context;
    const json_t *const earlier = json_array_get(rows, 0);
    if (rows == NULL) {
        reply_problem(self->asked, why);
    } else if (earlier == NULL) {
        vetting_start(&self->check);
    } else if (strcmp(json_string_at(earlier, "body_digest"), self->digest.text) == 0) {
        /* The look-up may have seen a job whose own callback, which enqueues it, is still to come. */
        self->asked->id = json_integer_at(earlier, "id");
        store_ping(self->asked->owner->store, (store_listener){on_original_enqueued, self});
    } else {
        refuse(self->asked, FAIL_CONFLICT, "this Idempotency-Key was used for job %lld, whose spec differs",
               json_integer_at(earlier, "id"));
    }
}

static void look_up(void *context)
{
    submission *const self = context;
    if (self->key == NULL) {
        vetting_start(&self->check);
    } else {
        records_find_key(self->asked->owner->store, self->asked->asking.who->name, self->key,
                         (store_listener){on_key_looked_up, self});
    }
}

static void hash_body(void *context)
{
    submission *const self = context;
    self->digest = digest_of(self->check.text, self->check.length);
}

void handle_submit(request *self)
{
    submission *const job = submission_of(self, on_vetted);
    if (!waiting_read_seconds(self, &job->wait_seconds)) {
        return;
    }
    job->key = request_header(self, "Idempotency-Key");
    if (job->key == NULL) {
        look_up(job);
    } else if (*job->key == '\0' || strlen(job->key) > LONGEST_KEY || !text_is_utf8(job->key)) {
        refuse(self, FAIL_INVALID, "Idempotency-Key must be text of 1 to %d bytes", LONGEST_KEY);
    } else if (self->body_length <= QUICK_BYTES) {
        hash_body(job);
        look_up(job);
    } else {
        service_offload_for(self->owner, self->asking.who, POOL_CHECKS, hash_body, look_up, job);
    }
}
