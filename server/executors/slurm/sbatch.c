#include "server/executors/slurm/sbatch.h"

#include "protocol/base/clock.h"
#include "protocol/base/files.h"
#include "protocol/base/json_text.h"
#include "protocol/base/memory.h"
#include "protocol/base/portable.h"
#include "protocol/base/text.h"
#include "protocol/wire/task.h"
#include "server/executors/slurm/packing.h"
#include "server/executors/slurm/task_update.h"
#include "server/store/slurm_jobs.h"

#include <limits.h>
#include <stdlib.h>

static const double LIMIT_TTL_SECONDS = 60;

static void finish_command(cluster *self)
{
    self->sbatch = NULL;
    self->submitting = NULL;
    sbatch_submit_next(self);
}

/* sbatch prints "12", or "12;cluster". */
static void record_acceptance(cluster *self, const char *output)
{
    slurm_submission *const sent = self->submitting;
    char *rest = NULL;
    const long id = strtol(output, &rest, 10);
    for (int index = 0; id > 0 && index < sent->task_count; index++) {
        task *const one = sent->tasks[index];
        if (sent->is_array) {
            snprintf(one->id, sizeof one->id, "%ld_%d", id, index);
        } else {
            snprintf(one->id, sizeof one->id, "%ld", id);
        }
    }
    if (*rest == ';' && sent->cluster_name == NULL && text_is_utf8(rest)) {
        sent->cluster_name = must_format("%.*s", (int)strcspn(rest + 1, "\n"), rest + 1);
    }
    if (sent->is_array) {
        self->array_backoff_limit = (int)lesser(2 * (int64_t)self->array_backoff_limit, INT_MAX);
    }
    /* Only a query shows whether a time limit that was just lowered is low enough. */
    const time_limit *const limit = &self->time_limits[sent->request.type];
    self->is_poll_urgent |= limit->minutes > 0 && clock_seconds() - limit->lowered_at < LIMIT_TTL_SECONDS;
}

static slurm_action classify_error(const cluster *self, const command_result *result)
{
    const slurm_action found =
        result->was_interrupted ? ACTION_WAIT : slurm_classify_error(result->error_text);
    if (found == ACTION_OWN_LIMIT) {
        const bool is_alone =
            self->submitting->task_count == 1 && self->listed.pending + self->listed.active == 0;
        return is_alone ? ACTION_RETRY : ACTION_WAIT;
    }
    return found == ACTION_SHORTEN && slurm_has_option(self->settings, "time") ? ACTION_FAIL : found;
}

/* Slurm may have taken it even so, which the next queries will show. */
static void record_error(cluster *self, const command_result *result)
{
    slurm_submission *const sent = self->submitting;
    sent->error_text = must_copy(result->error_text);
    sent->error_action = classify_error(self, result);
    if (sent->is_array && slurm_error_is_too_many_tasks(result->error_text)) {
        self->array_backoff_limit = (int)greater(sent->task_count / 2, 1);
    }
    if (sent->error_action == ACTION_WAIT || sent->error_action == ACTION_RETRY) {
        cluster_set_error(self, result->error_text);
    } else {
        self->is_poll_urgent = true;
    }
}

static void on_sbatch_exited(void *context, const command_result *result)
{
    cluster *const self = context;
    self->submitting->sent_at = clock_seconds();
    if (result->succeeded) {
        record_acceptance(self, result->output);
    } else {
        record_error(self, result);
    }
    finish_command(self);
}

static void run_sbatch(cluster *self)
{
    const slurm_submission *const sent = self->submitting;
    const slurm_batch batch = {sent->name, sent->folder, self->script, sent->is_array ? sent->task_count : 0,
                               sent->request};
    self->sbatch = command_start(&self->jobs->runtime->loop, slurm_sbatch_args(self->settings, &batch),
                                 on_sbatch_exited, self);
}

/* Before sbatch, so no node can have started its jobs. */
static void abandon(cluster *self, const char *reason)
{
    slurm_submission *const unsent = self->submitting;
    cluster_set_error(self, reason);
    for (int index = unsent->task_count - 1; index >= 0; index--) {
        task *const one = unsent->tasks[index];
        task_requeue_jobs(one);
        task_retire(self, one);
    }
    finish_command(self);
}

static void write_orders(void *context)
{
    cluster *const self = context;
    const char *const folder = self->submitting->folder;
    failure *const why = &self->order_error;
    *why = (failure){0};
    bool is_written = folder_create(folder, why) &&
                      task_write(folder, TASK_BASE, 0, json_object_get(self->orders, "base"), why);
    const json_t *const orders = json_object_get(self->orders, "tasks");
    for (size_t index = 0; is_written && index < json_array_size(orders); index++) {
        is_written = task_write(folder, TASK_ORDER, (int64_t)index, json_array_get(orders, index), why);
    }
}

static void on_orders_written(void *context)
{
    cluster *const self = context;
    json_decref(self->orders);
    if (self->is_stopped) {
        return;
    }
    if (self->order_error.code != FAIL_NONE) {
        abandon(self, self->order_error.detail);
        return;
    }
    self->submitting->is_written = true;
    run_sbatch(self);
}

static json_t *order_of_job(const cluster *self, const job *one, const json_t *row)
{
    const folders *const state = self->jobs->folders;
    json_t *const inputs = json_object();
    json_t *const named = json_loads(json_string_at(row, "inputs"), 0, NULL);
    for (size_t i = 0; i < json_array_size(named); i++) {
        const json_t *const input = json_array_get(named, i);
        json_object_set_new(inputs, json_string_at(input, "key"), folders_input(state, input));
    }
    json_decref(named);
    char *const folder = folders_job(state, one->entry.id);
    char *const checkpoints = folders_checkpoints(state, one->entry.id);
    json_t *const order = json_pack("{s:I, s:O, s:o, s:s, s:s, s:i, s:f, s:f}", "id",
                                    (json_int_t)one->entry.id, "spec", json_object_get(row, "spec"), "inputs",
                                    inputs, "folder", folder, "checkpoints", checkpoints, "attempts",
                                    one->attempts, "run_s", one->earlier_seconds, "timeout", one->timeout);
    free(folder);
    free(checkpoints);
    return order;
}

static json_t *orders_of(const cluster *self, const json_t *rows)
{
    const slurm_submission *const sent = self->submitting;
    json_t *const orders = json_array();
    size_t row = 1;
    for (int index = 0; index < sent->task_count; index++) {
        json_t *const jobs = json_array();
        for (int k = 0; k < sent->tasks[index]->count; k++) {
            json_array_append_new(
                jobs, order_of_job(self, sent->tasks[index]->jobs[k], json_array_get(rows, row++)));
        }
        json_array_append_new(
            orders, json_pack("{s:s, s:f, s:b, s:o, s:o}", "backend", BACKEND_NAMES[sent->request.type],
                              "checkpoint_s", self->settings->checkpoint_interval, "has_quota",
                              self->settings->disk_quota > 0, "mark",
                              json_sprintf("%s/%s.%d", self->markers, sent->name, index), "jobs", jobs));
    }
    json_t *const base = json_object_get(json_array_get(rows, 0), "base");
    return json_pack("{s:o, s:o}", "base", json_is_object(base) ? json_incref(base) : json_object(), "tasks",
                     orders);
}

static void on_committed(void *context, json_t *rows, const failure *why)
{
    cluster *const self = context;
    if (self->is_stopped) {
        return;
    }
    if (rows == NULL) {
        abandon(self, why->detail);
        return;
    }
    self->orders = orders_of(self, rows);
    runtime_offload(self->jobs->runtime, write_orders, on_orders_written, self);
}

static void commit_submission(cluster *self)
{
    const slurm_submission *const sent = self->submitting;
    json_t *const places = json_array();
    for (int index = 0; index < sent->task_count; index++) {
        for (int k = 0; k < sent->tasks[index]->count; k++) {
            json_array_append_new(
                places, json_pack("[I, i]", (json_int_t)sent->tasks[index]->jobs[k]->entry.id, index));
        }
    }
    slurm_jobs_add(self->jobs->store, sent->name, places, (store_listener){on_committed, self});
}

static void on_configuration(void *context, const command_result *result)
{
    cluster *const self = context;
    if (result->succeeded) {
        self->array_limit = slurm_array_limit(result->output);
        self->limit_read_at = clock_seconds();
    } else {
        cluster_set_error(self, result->error_text);
    }
    finish_command(self);
}

void sbatch_submit_next(cluster *self)
{
    const bool is_free = self->submitting == NULL && self->sbatch == NULL && self->error.code == FAIL_NONE;
    job *const first = is_free && !self->jobs->is_paused ? packing_choose(self) : NULL;
    if (first == NULL) {
        return;
    }
    if (first->parent != NULL && clock_seconds() - self->limit_read_at > LIMIT_TTL_SECONDS) {
        self->sbatch = command_start(&self->jobs->runtime->loop, slurm_show_config_args(self->settings),
                                     on_configuration, self);
        return;
    }
    self->submitting = packing_gather(self, first);
    commit_submission(self);
}
