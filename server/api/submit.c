/* POST /v1/jobs and /v1/validate: the first stage of a submission. server/intake/submission.h lists the rest.
 */
#include "protocol/base/json_text.h"
#include "protocol/base/memory.h"
#include "protocol/base/text.h"
#include "server/api/handlers.h"
#include "server/api/job_reply.h"
#include "server/api/query.h"
#include "server/http/reply.h"
#include "server/intake/validate.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_KEY_BYTES = 255
};

static void on_original_enqueued(void *context, json_t *rows, const failure *why)
{
    (void)rows;
    (void)why;
    submission *const self = context;
    self->on_finished(self);
}

static void on_key_looked_up(void *context, json_t *rows, const failure *why)
{
    submission *const self = context;
    const json_t *const original = json_array_get(rows, 0);
    if (rows == NULL) {
        reply_problem(self->context, why);
    } else if (original == NULL) {
        submission_validate(self);
    } else if (strcmp(json_string_at(original, "body_digest"), self->body_digest.text) == 0) {
        /* A read can see a job whose commit's callback, which enqueues it, is still to come. Wait for that.
         */
        self->id = json_integer_at(original, "id");
        store_ping(self->intake->store, (store_listener){on_original_enqueued, self});
    } else {
        refuse(self->context, FAIL_CONFLICT, "this Idempotency-Key was used for job %lld, whose spec differs",
               json_integer_at(original, "id"));
    }
}

static void validate_unless_repeated(void *context)
{
    submission *const self = context;
    if (self->idempotency_key == NULL) {
        submission_validate(self);
    } else {
        new_jobs_find_key(self->intake->store, self->caller->who->name, self->idempotency_key,
                          (store_listener){on_key_looked_up, self});
    }
}

static void restart(submission *self)
{
    submission_reset(self);
    validate_unless_repeated(self);
}

static void hash_body(void *context)
{
    submission *const self = context;
    self->body_digest = sha256_of(self->text, self->length);
}

static void free_submission(void *context)
{
    submission_reset(context);
    free(context);
}

static submission *read_submission(request *req)
{
    submission *const self = must_allocate(sizeof *self);
    *self = (submission){.intake = req->api->intake,
                         .caller = &req->caller,
                         .text = req->body != NULL ? req->body : "",
                         .length = req->body_length,
                         .on_finished = reply_to_submission,
                         .on_conflict = restart,
                         .context = req};
    request_set_context(req, self, free_submission);
    return self;
}

void handle_submit(request *req)
{
    if (!query_read_wait(req, &(double){0})) { /* a bad value must not leave a job behind */
        return;
    }
    submission *const self = read_submission(req);
    const char *const key = request_header(req, "Idempotency-Key");
    if (key == NULL) {
        submission_validate(self);
    } else if (*key == '\0' || strlen(key) > MAX_KEY_BYTES || !text_is_utf8(key)) {
        refuse(req, FAIL_INVALID, "Idempotency-Key must be text of 1 to %d bytes", MAX_KEY_BYTES);
    } else {
        self->idempotency_key = key;
        submission_run(self, submission_is_short(self), hash_body, validate_unless_repeated);
    }
}

void handle_validate(request *req)
{
    submission *const self = read_submission(req);
    self->is_dry_run = true;
    submission_validate(self);
}
