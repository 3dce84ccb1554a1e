/* Asks Slurm about all tasks in one query, and tells it of those that are no longer wanted. */
#include "protocol/clock.h"
#include "protocol/memory.h"
#include "protocol/text.h"
#include "server/slurm/submission.h"

#include <math.h>
#include <stdlib.h>

enum {
    CANCELS_AT_A_TIME = 1000
};

static const double URGENT_SECONDS = 1;
static const double IDLE_SECONDS = 60;

static void note_row(const cluster *self, const slurm_row *row)
{
    submission *const found = submission_named(self, row->name);
    if (found != NULL) {
        found->listed_at = self->polled_at;
    }
    task *const listed = submission_task(found, row->task);
    if (listed == NULL) {
        return;
    }
    snprintf(listed->id, sizeof listed->id, "%s", row->id);
    snprintf(listed->state, sizeof listed->state, "%s", row->state);
    free(listed->reason);
    listed->reason = must_copy(row->reason);
    listed->stage_since = listed->stage == row->stage ? listed->stage_since : clock_seconds();
    listed->stage = row->stage;
    listed->listed_at = self->polled_at;
    listed->has_begun |= row->stage != SLURM_PENDING;
}

/* Slurm keeps no record of a pending task that is cancelled out of its array. */
static bool was_cancelled_in_array(const cluster *self, const task *one)
{
    const double unseen_seconds = self->polled_at - fmax(one->listed_at, one->owner->sent_at);
    return one->is_missing && one->stage == SLURM_PENDING && one->id[0] != '\0' &&
           one->seen_running_at == 0 && one->owner->listed_at == self->polled_at &&
           unseen_seconds < self->owner->settings.slurm_poll + IDLE_SECONDS;
}

static void note_absence(const cluster *self, task *one)
{
    submission *const owner = one->owner;
    one->is_missing = one->listed_at != self->polled_at && owner->sent_at < self->polled_at;
    one->is_gone |= one->is_missing && one->withdrawn_at > 0 && one->withdrawn_at < self->polled_at;
    owner->is_refused |= one->is_missing && owner->refusal != NULL && one->id[0] == '\0';
    if (was_cancelled_in_array(self, one)) {
        one->stage = SLURM_CANCELLED;
    }
}

/* What sbatch said while Slurm was in trouble need not be about the job. */
static void forget_refusals(cluster *self)
{
    submission *one = NULL;
    TAILQ_FOREACH (one, &self->submissions, link) {
        if (!one->is_refused) {
            free(one->refusal);
            one->refusal = NULL;
        }
    }
}

static void on_listed(void *context, const command_result *result)
{
    cluster *const self = context;
    self->poller = NULL;
    cluster_note_trouble(self, result->succeeded ? NULL : result->complaint);
    if (!result->succeeded) {
        forget_refusals(self);
        return;
    }
    char *rest = result->output;
    text_make_utf8(rest);
    for (slurm_row row; slurm_take_row(&rest, &row);) {
        note_row(self, &row);
    }
    for (task *one = task_next(self, NULL); one != NULL; one = task_next(self, one)) {
        note_absence(self, one);
    }
}

/* A failure needs no second try: the task will find its jobs cancelled, and end at once. */
static void on_cancelled(void *context, const command_result *result)
{
    (void)result;
    cluster *const self = context;
    self->canceller = NULL;
}

static void cancel_unwanted(cluster *self)
{
    json_t *const words = json_pack("[s]", "scancel");
    for (size_t left = json_array_size(self->unwanted);
         left > 0 && json_array_size(words) <= CANCELS_AT_A_TIME; left--) {
        json_array_append(words, json_array_get(self->unwanted, left - 1));
        json_array_remove(self->unwanted, left - 1);
    }
    self->canceller = command_start(&self->owner->loop, words, on_cancelled, self);
}

static double seconds_between_polls(const cluster *self)
{
    const double usual = self->owner->settings.slurm_poll;
    if (self->is_poll_urgent) {
        return fmin(usual, URGENT_SECONDS);
    }
    const bool is_idle = TAILQ_EMPTY(&self->submissions) && self->trouble.code == FAIL_NONE;
    return is_idle ? fmax(usual, IDLE_SECONDS) : usual;
}

void polling_start(cluster *self)
{
    if (self->canceller == NULL && json_array_size(self->unwanted) > 0) {
        cancel_unwanted(self);
    }
    const double now = clock_seconds();
    if (self->poller == NULL && now - self->polled_at >= seconds_between_polls(self)) {
        self->polled_at = now;
        self->is_poll_urgent = false;
        self->poller = command_start(&self->owner->loop, slurm_squeue_words(), on_listed, self);
    }
}
