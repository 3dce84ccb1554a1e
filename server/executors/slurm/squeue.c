#include "server/executors/slurm/squeue.h"

#include "protocol/base/clock.h"
#include "protocol/base/memory.h"
#include "protocol/base/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* Slurm's reasons lag behind its jobs, so one query that finds the account idle proves nothing. */
    MAX_IDLE_QUERIES = 30
};

static const double URGENT_SECONDS = 1;
static const double IDLE_SECONDS = 60;

static slurm_action classify_reason(const cluster *self, const task *pending, const slurm_row *row)
{
    const settings *const chosen = self->settings;
    const slurm_action found = slurm_classify_reason(row->reason);
    if (found == ACTION_SHARED_TIME) {
        const bool may_shorten =
            pending->owner->request.minutes > SLURM_MIN_TURN_MINUTES && !slurm_has_option(chosen, "time");
        return may_shorten ? ACTION_SHORTEN : ACTION_WAIT;
    }
    if (found == ACTION_SHORTEN && slurm_has_option(chosen, "time")) {
        const bool may_backfill =
            strcmp(row->reason, "PartitionTimeLimit") == 0 && slurm_has_option(chosen, "time-min");
        return may_backfill || row->has_several_partitions ? ACTION_WAIT : ACTION_FAIL;
    }
    const bool is_final = found == ACTION_FAIL || found == ACTION_OWN_LIMIT;
    return is_final && row->has_several_partitions ? ACTION_WAIT : found;
}

static void record_row(const cluster *self, const slurm_row *row)
{
    slurm_submission *const found = cluster_find_submission(self, row->name);
    if (found != NULL) {
        found->listed_at = self->polled_at;
        if (found->cluster_name == NULL) {
            found->cluster_name = must_copy(row->cluster_name);
        }
    }
    task *const listed = slurm_submission_task(found, row->task);
    if (listed == NULL) {
        return;
    }
    snprintf(listed->id, sizeof listed->id, "%s", row->id);
    snprintf(listed->state, sizeof listed->state, "%s", row->state);
    free(listed->reason);
    listed->reason = must_copy(row->reason);
    const bool has_reason = row->stage == SLURM_PENDING && row->reason != NULL;
    listed->reason_action = has_reason ? classify_reason(self, listed, row) : ACTION_WAIT;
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
           unseen_seconds < self->settings->slurm_poll + IDLE_SECONDS;
}

static void record_absence(const cluster *self, task *one)
{
    slurm_submission *const owner = one->owner;
    one->is_missing = one->listed_at != self->polled_at && owner->sent_at < self->polled_at;
    const bool is_on_no_node = one->is_missing || one->stage == SLURM_PENDING;
    one->is_gone |= is_on_no_node && one->withdrawn_at > 0 && one->withdrawn_at < self->polled_at;
    const bool is_definite = owner->error_action == ACTION_FAIL || owner->error_action == ACTION_SHORTEN;
    owner->is_refused |= one->is_missing && is_definite && one->id[0] == '\0';
    if (was_cancelled_in_array(self, one)) {
        one->stage = SLURM_CANCELLED;
    }
}

/* A job that the account's limit holds back, when nothing else counts against that limit, can never run. */
static void resolve_own_limit(task *one, bool is_account_idle)
{
    const bool is_limited = one->reason_action == ACTION_OWN_LIMIT;
    one->idle_queries = is_limited && is_account_idle ? one->idle_queries + 1 : 0;
    if (is_limited) {
        one->reason_action = one->idle_queries < MAX_IDLE_QUERIES ? ACTION_WAIT : ACTION_FAIL;
    }
}

/* What sbatch said while Slurm was failing need not be about the job. */
static void forget_refusals(cluster *self)
{
    slurm_submission *one = NULL;
    TAILQ_FOREACH (one, &self->submissions, link) {
        if (!one->is_refused) {
            one->error_action = ACTION_WAIT;
        }
    }
}

static void record_listing(cluster *self, char *output)
{
    task_counts counts = {0};
    text_make_utf8(output);
    for (slurm_row row = {0}; slurm_take_row(&output, &row);) {
        record_row(self, &row);
        counts.pending += row.stage == SLURM_PENDING;
        counts.active += row.stage == SLURM_ACTIVE;
        counts.ended += row.stage > SLURM_ACTIVE;
    }
    /* A short task may begin and end between two queries. */
    const bool is_account_idle = counts.active == 0 && counts.ended == self->listed.ended;
    self->listed = counts;
    for (task *one = task_next(self, NULL); one != NULL; one = task_next(self, one)) {
        record_absence(self, one);
        resolve_own_limit(one, is_account_idle);
    }
}

static void on_listed(void *context, const command_result *result)
{
    cluster *const self = context;
    self->squeue = NULL;
    failure why;
    self->has_query_failed =
        !result->succeeded || !slurm_validate_listing(self->settings, result->output, &why);
    if (self->has_query_failed) {
        cluster_set_error(self, result->succeeded ? why.detail : result->error_text);
        forget_refusals(self);
        return;
    }
    cluster_set_error(self, NULL);
    record_listing(self, result->output);
}

static double seconds_between_polls(const cluster *self)
{
    const double usual = self->settings->slurm_poll;
    if (self->is_poll_urgent) {
        return fmin(usual, URGENT_SECONDS);
    }
    const bool is_idle = TAILQ_EMPTY(&self->submissions) && self->error.code == FAIL_NONE;
    return is_idle ? fmax(usual, IDLE_SECONDS) : usual;
}

void squeue_poll_if_due(cluster *self)
{
    const double now = clock_seconds();
    if (self->squeue == NULL && now - self->polled_at >= seconds_between_polls(self)) {
        self->polled_at = now;
        self->is_poll_urgent = false;
        self->squeue =
            command_start(&self->jobs->runtime->loop, slurm_squeue_args(self->settings), on_listed, self);
    }
}
