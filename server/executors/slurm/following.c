/* What a task's reports, and Slurm's word on it, mean for its jobs. */
#include "protocol/base/clock.h"
#include "protocol/base/json_text.h"
#include "protocol/base/portable.h"
#include "server/executors/slurm/submission.h"
#include "server/store/records.h"
#include "server/store/submissions.h"

#include <math.h>

enum {
    MAX_STRIKES = 3,
    MAX_FRUITLESS_SUBMISSIONS = 10,
    MIN_RETRY_BYTES = 1 << 29
};

static store *store_of(const job *subject)
{
    return subject->owner->owner->store;
}

static job *take_out(task *holder, int place)
{
    job *const leaving = holder->jobs[place];
    holder->jobs[place] = NULL;
    while (holder->first < holder->count && holder->jobs[holder->first] == NULL) {
        holder->first++;
    }
    return leaving;
}

/* Takes the reference to `outcome`. */
static void end_job(task *holder, int place, json_t *outcome)
{
    job *const ending = take_out(holder, place);
    json_t *const whereabouts = explaining_whereabouts(ending);
    json_object_set_new(whereabouts, "reason", json_null());
    json_object_set_new(outcome, "slurm", whereabouts);
    job_end(ending, outcome);
}

static void end_cancelled(task *holder, int place)
{
    holder->was_cut = true;
    end_job(holder, place, job_outcome_cancelled());
}

static void stop_running(job *subject, const char *reason)
{
    if (subject->state == JOB_RUNNING) {
        job_set_state(subject, JOB_QUEUED, reason);
        submissions_note_waiting(store_of(subject), subject->place.id);
    }
}

static void begin_attempt(job *subject, const json_t *report)
{
    stop_running(subject, "Slurm started it again");
    subject->attempts = subject->reported_attempt = (int)json_integer_at(report, "attempt");
    subject->charged_seconds = 0;
    subject->task->need_serial = 0;
    subject->waited_seconds = clock_seconds() - subject->place.since;
    subject->task->seen_running_at = clock_seconds();
    subject->task->checkpoint_failures = 0;
    if (json_string_at(report, "task") != NULL) {
        snprintf(subject->task->id, sizeof subject->task->id, "%s", json_string_at(report, "task"));
    }
    json_decref(subject->node);
    subject->node = json_incref(json_object_get(report, "node"));
    job_note_start(subject, json_incref(json_object_get(report, "device")),
                   json_integer_at(report, "started_at"));
}

static void note_progress(job *subject, const json_t *report)
{
    job_charge(subject, fmax(json_number_at(report, "compute_s") - subject->charged_seconds, 0));
    subject->charged_seconds = json_number_at(report, "compute_s");
    subject->run_seconds = fmax(json_number_at(report, "run_s") - subject->earlier_seconds, 0);
    const json_t *const progress = json_object_get(report, "progress");
    if (progress != NULL && json_number_value(progress) != subject->progress) {
        subject->progress = json_number_value(progress);
        job_tell_progress(subject);
    }
}

static void apply_report(task *holder, const json_t *report)
{
    job *const subject = holder->jobs[holder->first];
    if (json_integer_at(report, "attempt") != subject->reported_attempt) {
        begin_attempt(subject, report);
    }
    note_progress(subject, report);
    if (json_integer_at(report, "checkpoint_failures") > holder->checkpoint_failures) {
        holder->checkpoint_failures = json_integer_at(report, "checkpoint_failures");
        running_note_checkpoint_failure(subject, json_object_get(report, "checkpoint_warning"));
    }
    json_t *const outcome = json_object_get(report, "outcome");
    if (outcome != NULL && job_state_named(json_string_at(outcome, "state")) != JOB_QUEUED) {
        end_job(holder, holder->first, json_incref(outcome));
        return;
    }
    if (outcome != NULL) {
        stop_running(subject, "Slurm stopped it, and it was saved");
    } else if (json_object_get(report, "need") != NULL) {
        granting_answer(subject, json_object_get(report, "need"));
    }
    /* A job whose checkpoints move on is in the clear, however often it is stopped. */
    const double saved = fmax(json_number_at(report, "resumed_at"), json_number_at(outcome, "progress"));
    if (saved > subject->died_at_progress) {
        subject->died_at_progress = saved;
        subject->place.strikes = 0;
        subject->fruitless_submissions = 0;
    }
}

/* A running one is waited for, until it reports or its task is over. */
static void apply_cancels(task *holder, const json_t *cancels)
{
    size_t next = 0;
    holder->has_cancels = false;
    for (int place = holder->first; place < holder->count; place++) {
        const job *const subject = holder->jobs[place];
        if (subject == NULL || !subject->cancelling) {
            continue;
        }
        while (next < json_array_size(cancels) &&
               json_integer_value(json_array_get(cancels, next)) < subject->place.id) {
            next++;
        }
        const bool is_written = json_integer_value(json_array_get(cancels, next)) == subject->place.id;
        if (is_written && subject->state != JOB_RUNNING) {
            end_cancelled(holder, place);
        } else {
            holder->has_cancels = true;
        }
    }
}

void following_give_back(task *lost)
{
    /* From the last, since each goes to the front of the line. */
    for (int place = lost->count - 1; place >= lost->first; place--) {
        if (lost->jobs[place] == NULL) {
            continue;
        }
        if (lost->jobs[place]->cancelling) {
            end_cancelled(lost, place);
            continue;
        }
        job *const waiting = take_out(lost, place);
        stop_running(waiting, "its task in Slurm is over");
        waiting->earlier_seconds += waiting->run_seconds;
        waiting->run_seconds = 0;
        submissions_release(store_of(waiting), waiting->place.id, waiting->earlier_seconds);
        running_line_up(waiting, true);
    }
}

static void end_all(task *holder, const failure *why)
{
    while (holder->first < holder->count) {
        end_job(holder, holder->first, why != NULL ? job_outcome_failed(why) : job_outcome_cancelled());
    }
}

/* The job that was running, or was next, fails if its task ends badly three times with it no further on. */
static void blame_first(const glance *found)
{
    task *const holder = found->subject;
    job *const subject = holder->jobs[holder->first];
    subject->place.strikes++;
    if (holder->stage == SLURM_OUT_OF_MEMORY) {
        int64_t *const bytes = subject->place.owner->type == BACKEND_CPU ? &subject->place.memory_bytes
                                                                         : &subject->place.host_bytes;
        *bytes = greater(2 * *bytes, MIN_RETRY_BYTES);
    }
    if (subject->place.strikes < MAX_STRIKES || subject->cancelling) {
        return;
    }
    static const failure_code CODES[] = {[SLURM_TIMEOUT] = FAIL_TIMEOUT,
                                         [SLURM_OUT_OF_MEMORY] = FAIL_OUT_OF_MEMORY,
                                         [SLURM_FAILED] = FAIL_DEVICE_FAULT};
    failure why;
    fail(&why, CODES[holder->stage], NULL,
         "its task in Slurm ended badly %d times in a row, the last as %s (%s): %s", MAX_STRIKES,
         holder->state, holder->reason != NULL ? holder->reason : "no reason", found->last_words);
    end_job(holder, holder->first, job_outcome_failed(&why));
}

/* For an end that is not the job's fault, but would be met again for ever if the cluster is at fault. */
static void count_fruitless(task *holder, const char *cause)
{
    if (++holder->jobs[holder->first]->fruitless_submissions < MAX_FRUITLESS_SUBMISSIONS) {
        return;
    }
    failure why;
    fail(&why, FAIL_DEVICE_FAULT, NULL,
         "it was sent to Slurm %d times in a row to no effect; the last time: %s", MAX_FRUITLESS_SUBMISSIONS,
         cause);
    end_all(holder, &why);
}

static void apply_verdict(cluster *self, task *holder, verdict given, const char *words)
{
    if (given == VERDICT_RETRY) {
        count_fruitless(holder, words);
    } else if (given == VERDICT_FAIL ||
               (given == VERDICT_SHORTEN && !packing_lower_time_limit(self, holder->owner))) {
        failure why;
        fail(&why, FAIL_INVALID, NULL, "Slurm refused it: %s", words);
        end_all(holder, &why);
    }
}

static void apply_end(cluster *self, const glance *found)
{
    task *const holder = found->subject;
    const submission *const sent = holder->owner;
    const slurm_stage stage = holder->stage;
    if (stage == SLURM_CANCELLED) {
        end_all(holder, NULL);
    } else if (stage == SLURM_IMPOSSIBLE) {
        apply_verdict(self, holder, VERDICT_FAIL, holder->reason);
    } else if (holder->id[0] == '\0' && sent->complaint != NULL) {
        apply_verdict(self, holder, sent->on_complaint, sent->complaint);
    } else if (holder->on_reason != VERDICT_WAIT) {
        apply_verdict(self, holder, holder->on_reason, holder->reason);
    } else if (holder->withdrawn_at == 0 &&
               (stage == SLURM_TIMEOUT || stage == SLURM_OUT_OF_MEMORY || stage == SLURM_FAILED)) {
        blame_first(found);
    } else {
        count_fruitless(holder, holder->is_missing ? "squeue did not list it" : holder->state);
    }
    following_give_back(holder);
}

static bool is_wanted(const task *holder)
{
    for (int place = holder->first; place < holder->count; place++) {
        if (holder->jobs[place] != NULL && !holder->jobs[place]->cancelling) {
            return true;
        }
    }
    return holder->first == holder->count && !holder->was_cut;
}

void following_apply(cluster *self, const glance *found)
{
    task *const holder = found->subject;
    const double running_since = holder->seen_running_at;
    if (found->withdraws) {
        holder->withdrawn_at = clock_seconds();
        self->is_poll_urgent |= holder->on_reason != VERDICT_WAIT;
    }
    for (size_t i = 0; i < json_array_size(found->reports); i++) {
        apply_report(holder, json_array_get(found->reports, i));
    }
    if (holder->first < holder->count && found->is_pending_again &&
        holder->seen_running_at == running_since) {
        stop_running(holder->jobs[holder->first], "Slurm put it back in its queue");
    }
    apply_cancels(holder, found->cancels);
    if (holder->first < holder->count && found->is_over) {
        apply_end(self, found);
    }
    const bool is_left_pending = holder->stage == SLURM_PENDING && !holder->is_missing;
    if (found->is_over ? is_left_pending : !is_wanted(holder)) {
        cancelling_add(self, holder);
    }
    if (holder->first == holder->count) {
        /* sbatch's answer is still to come for one that is being sent, and a later look then retires it. */
        holder->has_begun = true;
        if (holder->owner != self->sending) {
            task_retire(self, holder);
        }
    }
}
