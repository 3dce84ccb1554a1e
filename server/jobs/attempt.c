#include "server/jobs/attempt.h"

#include "protocol/base/clock.h"
#include "protocol/base/json_text.h"
#include "server/store/records.h"

#include <math.h>

/* The most device time that a crash can keep out of the ledger, for a job that is then cancelled. */
static const double MAX_UNSTORED_SECONDS = 2;

void attempt_begin(job *self, attempt_start start)
{
    job_store_device_time(self); /* of an attempt that Slurm has replaced */
    self->attempts = start.number;
    self->charged_seconds = 0;
    job_set_state(self, JOB_RUNNING,
                  (transition){.device = start.device_label, .waited_seconds = start.waited_seconds});
    records_start_job(self->table->store, self->entry.id, start.number, start.device, start.started_at);

    job *const parent = self->parent;
    if (parent != NULL && parent->state == JOB_QUEUED) {
        parent->attempts = 1;
        job_set_state(parent, JOB_RUNNING, (transition){0});
        records_start_sweep(self->table->store, parent->entry.id);
    }
}

void attempt_charge(job *self, double compute_seconds)
{
    const double added = fmax(compute_seconds - self->charged_seconds, 0);
    self->charged_seconds = fmax(compute_seconds, self->charged_seconds);
    self->entry.share->virtual_time += added;
    self->who->device_seconds += added;
    counters_record_device_time(&self->table->monitor->counts, added, clock_seconds());
    self->unstored_seconds += added;
    if (self->unstored_seconds > MAX_UNSTORED_SECONDS) {
        job_store_device_time(self);
    }
}

void attempt_report_progress(job *self, double progress)
{
    self->progress = progress;
    job_publish_progress(self);
}

void attempt_report_interim(job *self, const json_t *interim)
{
    if (json_is_object(interim)) {
        json_decref(self->interim);
        self->interim = json_deep_copy(interim);
    }
}

void attempt_report_checkpoint_failure(const job *self, json_t *warning)
{
    const job_event event = job_event_of(self);
    monitor_publish_checkpoint_failure(self->table->monitor, &event, json_string_at(warning, "detail"));
    records_note_warning(self->table->store, self->entry.id, warning);
}

bool attempt_suspend(job *self, const char *reason)
{
    if (self->state != JOB_RUNNING) {
        return false;
    }
    job_set_state(self, JOB_QUEUED, (transition){.reason = reason});
    return true;
}

void attempt_requeue(job *self, double progress, const char *reason)
{
    if (self->cancelling) {
        job_end_cancelled(self);
        return;
    }
    job_store_device_time(self);
    self->earlier_seconds += self->run_seconds;
    self->run_seconds = 0;
    self->progress = progress;
    const bool was_running = attempt_suspend(self, reason);
    self->table->executor->ops->requeue(self->table->executor, self, was_running);
    job_enqueue(self, true);
}

void attempt_retry(job *self, double progress, const char *reason, const failure *why)
{
    self->failed_attempts++;
    if (self->failed_attempts < MAX_FAILED_ATTEMPTS || self->cancelling) {
        attempt_requeue(self, progress, reason);
    } else {
        job_end_failed(self, why);
    }
}

bool attempt_count_failed_start(job *self)
{
    return ++self->failed_starts < MAX_FAILED_STARTS;
}

void attempt_reset_failures(job *self)
{
    self->failed_attempts = 0;
    self->failed_starts = 0;
}
