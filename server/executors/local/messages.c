#include "server/executors/local/messages.h"

#include "protocol/base/json_text.h"
#include "protocol/wire/message.h"
#include "server/executors/local/dispatch.h"
#include "server/executors/local/reservation.h"
#include "server/jobs/attempt.h"
#include "server/jobs/disk_reservation.h"

#include <math.h>
#include <string.h>

/* Progress is reported only every so often, so a crash may have come a little after the last report. */
static const double CRASH_MARGIN_SECONDS = 1;

/* A suspect is cleared once it has run a little past the furthest point at which a worker died under it. */
static void review_suspect(job *self)
{
    stream_state *const stream = stream_state_of(self);
    if (self->progress <= self->progress_mark) {
        stream->passed_mark_at = self->run_seconds;
    } else if (self->run_seconds > stream->passed_mark_at + CRASH_MARGIN_SECONDS) {
        scheduler_clear_suspect(worker_of(self)->load, self->slot);
        attempt_reset_failures(self);
    }
}

/* A job holds its stream during host work too. Uncharged, it would never have to yield to another user. */
static void charge_host_time(job *self, const json_t *message)
{
    const double before = self->run_seconds - self->charged_seconds;
    const double now = json_number_at(message, "run_s") - json_number_at(message, "compute_s");
    self->entry.share->virtual_time += fmax(now - before, 0);
}

static void on_progress(job *self, const json_t *message)
{
    stream_state_of(self)->has_reported = true;
    charge_host_time(self, message);
    self->run_seconds = json_number_at(message, "run_s");
    attempt_charge(self, json_number_at(message, "compute_s"));
    attempt_report_interim(self, json_object_get(message, "interim"));
    attempt_report_progress(self, json_number_at(message, "progress"));
    if (self->entry.is_suspect) {
        review_suspect(self);
    }
}

static void on_parked(job *self, const json_t *outcome)
{
    /* One that is parked before its first report still has the checkpoint that it started from. */
    const double earlier_progress = stream_state_of(self)->has_reported ? 0 : self->progress;
    self->run_seconds = json_number_at(outcome, "run_s");
    attempt_requeue(self, fmax(json_number_at(outcome, "progress"), earlier_progress), "it was parked");
}

static bool is_out_of_memory(const json_t *outcome)
{
    const char *const code = json_string_at(json_object_get(outcome, "error"), "code");
    return code != NULL && strcmp(code, failure_name(FAIL_OUT_OF_MEMORY)) == 0;
}

static void on_ended(job *self, const json_t *message)
{
    attempt_charge(self, json_number_at(message, "compute_s"));
    json_t *const outcome = json_object_get(message, "outcome");
    if (is_out_of_memory(outcome) && reservation_retry_with_more(self, json_object_get(message, "refused"))) {
        return;
    }
    if (job_state_named(json_string_at(outcome, "state")) == JOB_QUEUED) {
        on_parked(self, outcome);
    } else {
        json_object_set(outcome, "result", json_object_get(message, "result"));
        job_end(self, json_incref(outcome));
    }
}

static void send_grant(job *self, resource_request request, const resource_grant *grant)
{
    (void)request;
    if (self->state == JOB_RUNNING && worker_of(self)->load->ready) {
        worker_send(worker_of(self),
                    json_pack("{s:s, s:I, s:o}", "type", "grant", "id", (json_int_t)self->entry.id, "grant",
                              resource_grant_to_json(grant)));
    }
}

static void on_resource_request(job *self, resource_request request)
{
    if (request.type == RESOURCE_DISK) {
        disk_reservation_grow(self, request.bytes, send_grant);
        return;
    }
    const resource_grant grant = reservation_grow(self, request);
    send_grant(self, request, &grant);
}

static void on_message(void *context, worker *sender, json_t *message)
{
    local_executor *const self = context;
    job *const subject = job_find(self->jobs, json_integer_at(message, "id"));
    if (subject == NULL || subject->phase != PHASE_ASSIGNED || subject->state != JOB_RUNNING ||
        worker_of(subject) != sender) {
        return;
    }
    if (message_is(message, "checkpoint_failed")) {
        attempt_report_checkpoint_failure(subject, json_object_get(message, "warning"));
    } else if (message_is(message, "need")) {
        on_resource_request(subject, resource_request_from_json(json_object_get(message, "request")));
    } else if (message_is(message, "overrun")) {
        scheduler_mark_overrun(sender->load, subject->slot);
    } else if (message_is(message, "ended")) {
        on_ended(subject, message);
    } else {
        on_progress(subject, message);
    }
    dispatch_jobs(self);
}

static void retry_after_crash(job *self, const char *reason)
{
    failure why;
    fail(&why, FAIL_DEVICE_FAULT, NULL, "the device failed under this job %d times in a row: %s",
         MAX_FAILED_ATTEMPTS, reason);
    self->progress_mark = fmax(self->progress_mark, self->progress);
    attempt_retry(self, 0, reason, &why);
}

static void on_lost(void *context, worker *lost, const char *reason)
{
    for (int stream = 0; stream < MAX_STREAMS; stream++) {
        job *const assigned = (job *)lost->load->running[stream];
        if (assigned != NULL && assigned->state == JOB_RUNNING) {
            retry_after_crash(assigned, reason);
        } else if (assigned != NULL) {
            attempt_requeue(assigned, assigned->progress, NULL);
        }
    }
    dispatch_jobs(context);
}

static void on_ready(void *context)
{
    dispatch_jobs(context);
}

worker_listener messages_listener(local_executor *self)
{
    return (worker_listener){on_ready, on_message, on_lost, self};
}
