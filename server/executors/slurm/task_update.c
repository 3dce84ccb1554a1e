#include "server/executors/slurm/task_update.h"

#include "protocol/base/clock.h"
#include "protocol/base/json_text.h"
#include "protocol/base/portable.h"
#include "server/executors/slurm/grants.h"
#include "server/executors/slurm/packing.h"
#include "server/executors/slurm/scancel.h"
#include "server/jobs/attempt.h"
#include "server/store/slurm_jobs.h"

#include <math.h>

enum {
    MIN_RETRY_BYTES = 1 << 29
};

static const char TASK_IS_OVER[] = "its task in Slurm is over";

/* The job stays in its task, which Slurm may run again. */
static void suspend(job *subject, const char *reason)
{
    if (attempt_suspend(subject, reason)) {
        slurm_jobs_note_waiting(subject->table->store, subject->entry.id);
    }
}

static void begin_attempt(job *subject, const json_t *report)
{
    task *const holder = task_of(subject);
    suspend(subject, "Slurm started it again");
    holder->reported_attempt = (int)json_integer_at(report, "attempt");
    holder->need_serial = 0;
    holder->seen_running_at = clock_seconds();
    holder->checkpoint_failures = 0;
    if (json_string_at(report, "task") != NULL) {
        snprintf(holder->id, sizeof holder->id, "%s", json_string_at(report, "task"));
    }
    json_decref(holder->node);
    holder->node = json_incref(json_object_get(report, "node"));
    attempt_begin(subject, (attempt_start){.number = holder->reported_attempt,
                                           .device = json_incref(json_object_get(report, "device")),
                                           .device_label = "Slurm",
                                           .started_at = json_integer_at(report, "started_at"),
                                           .waited_seconds = holder->seen_running_at - subject->entry.since});
}

static void apply_progress(job *subject, const json_t *report)
{
    attempt_charge(subject, json_number_at(report, "compute_s"));
    subject->run_seconds = fmax(json_number_at(report, "run_s") - subject->earlier_seconds, 0);
    attempt_report_interim(subject, json_object_get(report, "interim"));
    const json_t *const progress = json_object_get(report, "progress");
    if (progress != NULL && json_number_value(progress) != subject->progress) {
        attempt_report_progress(subject, json_number_value(progress));
    }
}

static void apply_report(task *holder, const json_t *report)
{
    job *const subject = task_first_job(holder);
    if (json_integer_at(report, "attempt") != holder->reported_attempt) {
        begin_attempt(subject, report);
    }
    apply_progress(subject, report);
    if (json_integer_at(report, "checkpoint_failures") > holder->checkpoint_failures) {
        holder->checkpoint_failures = json_integer_at(report, "checkpoint_failures");
        attempt_report_checkpoint_failure(subject, json_object_get(report, "checkpoint_warning"));
    }
    json_t *const outcome = json_object_get(report, "outcome");
    if (outcome != NULL && job_state_named(json_string_at(outcome, "state")) != JOB_QUEUED) {
        job_end(subject, json_incref(outcome));
        return;
    }
    if (outcome != NULL) {
        suspend(subject, "Slurm stopped it, and it was saved");
    } else if (json_object_get(report, "need") != NULL) {
        grants_answer(subject, json_object_get(report, "need"));
    }
    /* Failures do not add up against a job whose checkpoints advance. */
    const double saved = fmax(json_number_at(report, "resumed_at"), json_number_at(outcome, "progress"));
    if (saved > subject->progress_mark) {
        subject->progress_mark = saved;
        attempt_reset_failures(subject);
    }
}

/* Ends the jobs whose cancel file is written. A running one ends when it reports or its task is over. */
static void apply_cancels(task *holder, const json_t *cancels)
{
    size_t next = 0;
    holder->has_cancels = false;
    for (int slot = holder->first; slot < holder->count; slot++) {
        job *const subject = holder->jobs[slot];
        if (subject == NULL || !subject->cancelling) {
            continue;
        }
        while (next < json_array_size(cancels) &&
               json_integer_value(json_array_get(cancels, next)) < subject->entry.id) {
            next++;
        }
        const bool is_written = json_integer_value(json_array_get(cancels, next)) == subject->entry.id;
        if (is_written && subject->state != JOB_RUNNING) {
            holder->has_cancelled_job = true;
            job_end_cancelled(subject);
        } else {
            holder->has_cancels = true;
        }
    }
}

/* From the last, since each goes to the front of the queue. */
static void requeue_from(task *holder, int first_slot)
{
    for (int slot = holder->count - 1; slot >= first_slot; slot--) {
        job *const subject = holder->jobs[slot];
        if (subject != NULL) {
            attempt_requeue(subject, subject->progress, TASK_IS_OVER);
        }
    }
}

void task_requeue_jobs(task *lost)
{
    requeue_from(lost, lost->first);
}

/* As cancelled if `why` is NULL. */
static void end_all(task *holder, const failure *why)
{
    for (job *first = NULL; (first = task_first_job(holder)) != NULL;) {
        job_end(first, why != NULL ? job_outcome_failed(why) : job_outcome_cancelled());
    }
}

/* A task that ends badly counts against the job that was running, or was next. */
static void retry_after_crash(const task_snapshot *found)
{
    static const failure_code CODES[] = {[SLURM_TIMEOUT] = FAIL_TIMEOUT,
                                         [SLURM_OUT_OF_MEMORY] = FAIL_OUT_OF_MEMORY,
                                         [SLURM_FAILED] = FAIL_DEVICE_FAULT};
    task *const holder = found->subject;
    job *const subject = task_first_job(holder);
    if (holder->stage == SLURM_OUT_OF_MEMORY) {
        int64_t *const bytes =
            job_is_on_cpu(subject) ? &subject->entry.memory_bytes : &subject->entry.host_bytes;
        *bytes = greater(2 * *bytes, MIN_RETRY_BYTES);
    }
    failure why;
    fail(&why, CODES[holder->stage], NULL,
         "its task in Slurm ended badly %d times in a row, the last as %s (%s): %s", MAX_FAILED_ATTEMPTS,
         holder->state, holder->reason != NULL ? holder->reason : "no reason", found->log_tail);
    requeue_from(holder, holder->first + 1);
    attempt_retry(subject, subject->progress, TASK_IS_OVER, &why);
}

static void count_failed_start(task *holder, const char *cause)
{
    if (attempt_count_failed_start(task_first_job(holder))) {
        return;
    }
    failure why;
    fail(&why, FAIL_DEVICE_FAULT, NULL,
         "it was sent to Slurm %d times in a row to no effect; the last time: %s", MAX_FAILED_STARTS, cause);
    end_all(holder, &why);
}

static void apply_action(cluster *self, task *holder, slurm_action given, const char *cause)
{
    if (given == ACTION_RETRY) {
        count_failed_start(holder, cause);
    } else if (given == ACTION_FAIL ||
               (given == ACTION_SHORTEN && !packing_lower_time_limit(self, holder->owner))) {
        failure why;
        fail(&why, FAIL_INVALID, NULL, "Slurm refused it: %s", cause);
        end_all(holder, &why);
    }
}

static void apply_end(cluster *self, const task_snapshot *found)
{
    task *const holder = found->subject;
    const slurm_submission *const sent = holder->owner;
    const slurm_stage stage = holder->stage;
    if (stage == SLURM_CANCELLED) {
        end_all(holder, NULL);
    } else if (stage == SLURM_IMPOSSIBLE) {
        apply_action(self, holder, ACTION_FAIL, holder->reason);
    } else if (holder->id[0] == '\0' && sent->error_text != NULL) {
        apply_action(self, holder, sent->error_action, sent->error_text);
    } else if (holder->reason_action != ACTION_WAIT) {
        apply_action(self, holder, holder->reason_action, holder->reason);
    } else if (holder->withdrawn_at == 0 &&
               (stage == SLURM_TIMEOUT || stage == SLURM_OUT_OF_MEMORY || stage == SLURM_FAILED)) {
        retry_after_crash(found);
    } else {
        count_failed_start(holder, holder->is_missing ? "squeue did not list it" : holder->state);
    }
    task_requeue_jobs(holder);
}

static bool is_wanted(const task *holder)
{
    for (int slot = holder->first; slot < holder->count; slot++) {
        if (holder->jobs[slot] != NULL && !holder->jobs[slot]->cancelling) {
            return true;
        }
    }
    return holder->first == holder->count && !holder->has_cancelled_job;
}

void task_update(cluster *self, const task_snapshot *found)
{
    task *const holder = found->subject;
    const double running_since = holder->seen_running_at;
    if (found->withdraws) {
        holder->withdrawn_at = clock_seconds();
        self->is_poll_urgent |= holder->reason_action != ACTION_WAIT;
    }
    for (size_t i = 0; i < json_array_size(found->reports); i++) {
        apply_report(holder, json_array_get(found->reports, i));
    }
    if (holder->first < holder->count && found->is_pending_again &&
        holder->seen_running_at == running_since) {
        suspend(task_first_job(holder), "Slurm put it back in its queue");
    }
    apply_cancels(holder, found->cancels);
    if (holder->first < holder->count && found->is_over) {
        apply_end(self, found);
    }
    const bool is_left_pending = holder->stage == SLURM_PENDING && !holder->is_missing;
    if (found->is_over ? is_left_pending : !is_wanted(holder)) {
        scancel_add(self, holder);
    }
    if (holder->first == holder->count) {
        /* While its sbatch is running it must not be freed; `has_begun` makes a later scan retire it. */
        holder->has_begun = true;
        if (holder->owner != self->submitting) {
            task_retire(self, holder);
        }
    }
}
