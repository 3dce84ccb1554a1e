/* POST /v1/jobs and /v1/validate, which treat a spec alike up to the point of storing it. */
#include "protocol/json_text.h"
#include "protocol/memory.h"
#include "protocol/text.h"
#include "server/http/handlers.h"
#include "server/http/jobs.h"
#include "server/http/reply.h"
#include "server/http/waiting.h"
#include "server/jobs/dependents.h"
#include "server/jobs/queue.h"
#include "server/jobs/vetting.h"

#include <gnutls/crypto.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    LONGEST_KEY = 255,
    DIGEST_BYTES = 32
};

typedef struct {
    request *asked;
    double wait_seconds;
    const char *key; /* Idempotency-Key, or NULL */
    char digest[2 * DIGEST_BYTES + 1];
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
                            .text = asked->body != NULL ? asked->body : "",
                            .length = asked->body_length,
                            .on_vetted = on_vetted,
                            .context = self};
    asked->context = self;
    asked->release = release;
    return self;
}

static void on_validated(void *context)
{
    const submission *const self = context;
    const vetting *const check = &self->check;
    if (check->why.code != FAIL_NONE) {
        reply_problem(self->asked, &check->why);
        return;
    }
    const bool resolved = check->waits_for == 0;
    reply_json(self->asked, MHD_HTTP_OK,
               json_pack("{s:O, s:O?, s:o?}", "spec", check->record.spec, "memory_bytes",
                         json_object_get(check->record.needs, "memory_bytes"), "output_bytes",
                         resolved ? json_integer(check->record.bytes) : NULL));
}

void handle_validate(request *self)
{
    vetting_start(&submission_of(self, on_validated)->check);
}

static void await_job(submission *self, int64_t id)
{
    /* The wait may be long, and the spec large. */
    vetting_clear(&self->check);
    free(self->asked->body);
    self->asked->body = NULL;
    self->asked->id = id;
    waiting_start(self->asked, self->wait_seconds, reply_with_submitted_job);
}

static void look_up(void *context);

static void on_stored(void *context, json_t *rows, const failure *why)
{
    submission *const self = context;
    service *const owner = self->asked->owner;
    owner->arriving--;
    if (why->code == FAIL_CONFLICT) {
        /* Another request has changed what this one looked up. A second look gives the right reply. */
        vetting_clear(&self->check);
        look_up(self);
    } else if (rows == NULL) {
        reply_problem(self->asked, why);
    } else {
        const int64_t id = json_integer_at(json_array_get(rows, 0), "id");
        dependents_enqueue(owner->dependents, id, 0, 0, self->check.record.needs);
        await_job(self, id);
    }
}

static void on_vetted(void *context)
{
    submission *const self = context;
    service *const owner = self->asked->owner;
    if (self->check.why.code != FAIL_NONE) {
        reply_problem(self->asked, &self->check.why);
        return;
    }
    if (queue_counts(owner->queue)[JOB_QUEUED] + owner->arriving >= owner->settings.max_queued) {
        refuse(self->asked, FAIL_QUEUE_FULL, "you have %" PRId64 " jobs waiting, which is the most allowed",
               owner->settings.max_queued);
        return;
    }
    owner->arriving++;
    self->check.record.idempotency_key = self->key;
    self->check.record.body_digest = self->key != NULL ? self->digest : NULL;
    records_add_job(owner->store, &self->check.record, (store_listener){on_stored, self});
}

static void on_key_looked_up(void *context, json_t *rows, const failure *why)
{
    submission *const self = context;
    const json_t *const earlier = json_array_get(rows, 0);
    if (rows == NULL) {
        reply_problem(self->asked, why);
    } else if (earlier == NULL) {
        vetting_start(&self->check);
    } else if (strcmp(json_string_at(earlier, "body_digest"), self->digest) == 0) {
        await_job(self, json_integer_at(earlier, "id"));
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
        records_find_key(self->asked->owner->store, LOCAL_USER, self->key,
                         (store_listener){on_key_looked_up, self});
    }
}

static void hash_body(void *context)
{
    submission *const self = context;
    unsigned char digest[DIGEST_BYTES];
    size_t size = sizeof self->digest;
    gnutls_hash_fast(GNUTLS_DIG_SHA256, self->check.text, self->check.length, digest);
    gnutls_hex_encode(&(gnutls_datum_t){digest, sizeof digest}, self->digest, &size);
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
        service_offload(self->owner, hash_body, look_up, job);
    }
}
