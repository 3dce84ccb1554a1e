/* A submission's way to Slurm, one at a time: into the store, into its folder, and through sbatch. */
#include "protocol/base/clock.h"
#include "protocol/base/files.h"
#include "protocol/base/json_text.h"
#include "protocol/base/memory.h"
#include "protocol/base/portable.h"
#include "protocol/base/text.h"
#include "protocol/wire/task.h"
#include "server/executors/slurm/submission.h"
#include "server/store/submissions.h"

#include <limits.h>
#include <stdlib.h>

static const double LIMIT_LASTS_SECONDS = 60;

static void go_on(cluster *self)
{
    self->sender = NULL;
    self->sending = NULL;
    sending_start(self);
}

/* sbatch prints "12", or "12;cluster". */
static void note_acceptance(cluster *self, const char *output)
{
    submission *const sent = self->sending;
    char *rest = NULL;
    const long id = strtol(output, &rest, 10);
    for (int index = 0; id > 0 && index < sent->task_room; index++) {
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
        self->array_trial = (int)lesser(2 * (int64_t)self->array_trial, INT_MAX);
    }
    /* Only a query shows whether a time limit that was just lowered is low enough. */
    const time_limit *const limit = &self->time_limits[sent->request.type];
    self->is_poll_urgent |= limit->minutes > 0 && clock_seconds() - limit->lowered_at < LIMIT_LASTS_SECONDS;
}

static verdict judge_complaint(const cluster *self, const command_result *result)
{
    const verdict found = result->was_cut_short ? VERDICT_WAIT : verdict_on_complaint(result->complaint);
    if (found == VERDICT_OWN_LIMIT) {
        const bool is_alone =
            self->sending->task_room == 1 && self->listed.pending + self->listed.active == 0;
        return is_alone ? VERDICT_RETRY : VERDICT_WAIT;
    }
    return found == VERDICT_SHORTEN && slurm_has_option(&self->owner->settings, "time") ? VERDICT_FAIL
                                                                                        : found;
}

/* Slurm may have taken it even so, which the next queries will show. */
static void note_complaint(cluster *self, const command_result *result)
{
    submission *const sent = self->sending;
    sent->complaint = must_copy(result->complaint);
    sent->on_complaint = judge_complaint(self, result);
    if (sent->is_array && complaint_is_of_too_many(result->complaint)) {
        self->array_trial = (int)greater(sent->task_room / 2, 1);
    }
    if (sent->on_complaint == VERDICT_WAIT || sent->on_complaint == VERDICT_RETRY) {
        cluster_note_trouble(self, result->complaint);
    } else {
        self->is_poll_urgent = true;
    }
}

static void on_answered(void *context, const command_result *result)
{
    cluster *const self = context;
    self->sending->sent_at = clock_seconds();
    if (result->succeeded) {
        note_acceptance(self, result->output);
    } else {
        note_complaint(self, result);
    }
    go_on(self);
}

static void run_sbatch(cluster *self)
{
    const submission *const sent = self->sending;
    const slurm_batch batch = {sent->name, sent->folder, self->script, sent->is_array ? sent->task_room : 0,
                               sent->request};
    self->sender = command_start(&self->owner->loop, slurm_sbatch_words(&self->owner->settings, &batch),
                                 on_answered, self);
}

/* Before sbatch, so that nobody can have begun its jobs. */
static void abandon(cluster *self, const char *reason)
{
    submission *const unsent = self->sending;
    cluster_note_trouble(self, reason);
    for (int index = unsent->task_room - 1; index >= 0; index--) {
        task *const one = unsent->tasks[index];
        following_give_back(one);
        task_retire(self, one);
    }
    go_on(self);
}

static void write_orders(void *context)
{
    cluster *const self = context;
    const char *const folder = self->sending->folder;
    failure *const why = &self->sending_trouble;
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
    if (self->sending_trouble.code != FAIL_NONE) {
        abandon(self, self->sending_trouble.detail);
        return;
    }
    self->sending->is_written = true;
    run_sbatch(self);
}

static json_t *order_of_job(const cluster *self, const job *one, const json_t *row)
{
    const folders *const state = &self->owner->folders;
    json_t *const inputs = json_object();
    json_t *const named = json_loads(json_string_at(row, "inputs"), 0, NULL);
    for (size_t i = 0; i < json_array_size(named); i++) {
        const json_t *const input = json_array_get(named, i);
        json_object_set_new(inputs, json_string_at(input, "key"), folders_input(state, input));
    }
    json_decref(named);
    char *const folder = folders_job(state, one->place.id);
    char *const checkpoints = folders_checkpoints(state, one->place.id);
    json_t *const order = json_pack("{s:I, s:O, s:o, s:s, s:s, s:i, s:f, s:f}", "id",
                                    (json_int_t)one->place.id, "spec", json_object_get(row, "spec"), "inputs",
                                    inputs, "folder", folder, "checkpoints", checkpoints, "attempts",
                                    one->attempts, "run_s", one->earlier_seconds, "timeout", one->timeout);
    free(folder);
    free(checkpoints);
    return order;
}

static json_t *orders_of(const cluster *self, const json_t *rows)
{
    const submission *const sent = self->sending;
    json_t *const orders = json_array();
    size_t row = 1;
    for (int index = 0; index < sent->task_room; index++) {
        json_t *const jobs = json_array();
        for (int k = 0; k < sent->tasks[index]->count; k++) {
            json_array_append_new(
                jobs, order_of_job(self, sent->tasks[index]->jobs[k], json_array_get(rows, row++)));
        }
        json_array_append_new(
            orders, json_pack("{s:s, s:f, s:b, s:o, s:o}", "backend", BACKEND_NAMES[sent->request.type],
                              "checkpoint_s", self->owner->settings.checkpoint_interval, "has_quota",
                              self->owner->settings.disk_quota > 0, "mark",
                              json_sprintf("%s/%s.%d", self->marks, sent->name, index), "jobs", jobs));
    }
    json_t *const base = json_object_get(json_array_get(rows, 0), "base");
    return json_pack("{s:o, s:o}", "base", json_is_object(base) ? json_incref(base) : json_object(), "tasks",
                     orders);
}

static void on_recorded(void *context, json_t *rows, const failure *why)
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
    service_offload(self->owner, write_orders, on_orders_written, self);
}

static void record(cluster *self)
{
    const submission *const sent = self->sending;
    json_t *const places = json_array();
    for (int index = 0; index < sent->task_room; index++) {
        for (int k = 0; k < sent->tasks[index]->count; k++) {
            json_array_append_new(
                places, json_pack("[I, i]", (json_int_t)sent->tasks[index]->jobs[k]->place.id, index));
        }
    }
    submissions_add(self->owner->store, sent->name, places, (store_listener){on_recorded, self});
}

static void on_configuration(void *context, const command_result *result)
{
    cluster *const self = context;
    if (result->succeeded) {
        self->array_limit = slurm_array_limit(result->output);
        self->limit_read_at = clock_seconds();
    } else {
        cluster_note_trouble(self, result->complaint);
    }
    go_on(self);
}

void sending_start(cluster *self)
{
    const bool is_free = self->sending == NULL && self->sender == NULL && self->trouble.code == FAIL_NONE;
    job *const first = is_free && !self->jobs->is_paused ? packing_choose(self) : NULL;
    if (first == NULL) {
        return;
    }
    if (first->parent != NULL && clock_seconds() - self->limit_read_at > LIMIT_LASTS_SECONDS) {
        self->sender = command_start(&self->owner->loop, slurm_show_config_words(&self->owner->settings),
                                     on_configuration, self);
        return;
    }
    self->sending = packing_gather(self, first);
    record(self);
}
