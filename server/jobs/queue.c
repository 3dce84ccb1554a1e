#include "server/jobs/queue.h"

#include "protocol/base/json_text.h"
#include "protocol/base/memory.h"
#include "server/jobs/job.h"
#include "server/jobs/sweep_parent.h"
#include "server/jobs/wait_reason.h"

#include <stdlib.h>
#include <string.h>

static const uint64_t TICK_MS = 2000;

/* A job keeps its spec in memory only if its user has fewer than this many queued. */
static const int64_t MAX_CACHED_SPECS = 64;

struct queue {
    job_table jobs;
    uv_timer_t tick;
};

static void dispatch(queue *self)
{
    if (job_table_may_start_jobs(&self->jobs)) {
        self->jobs.executor->ops->dispatch(self->jobs.executor);
    }
}

static void on_tick(uv_timer_t *timer)
{
    queue *const self = timer->data;
    job_table_retry_unrecorded(&self->jobs);
    store_retry_if_full(self->jobs.store);
    dispatch(self); /* for turns that are over, and memory that has come free */
}

/* --- Starting and stopping --- */

queue *queue_open(const queue_config *config, failure *why)
{
    queue *const self = must_allocate(sizeof *self);
    *self = (queue){.jobs = {.runtime = config->runtime,
                             .store = config->store,
                             .folders = config->folders,
                             .monitor = config->monitor,
                             .cleanup = config->cleanup,
                             .on_child_end = sweep_parent_on_child_end,
                             .is_paused = true},
                    .tick.data = self};
    scheduler_init(&self->jobs.scheduler, config->runtime->settings.turn);
    TAILQ_INIT(&self->jobs.unrecorded);
    self->jobs.executor = config->open_executor(&self->jobs, why);
    if (self->jobs.executor == NULL) {
        free(self);
        return NULL;
    }
    uv_timer_init(&config->runtime->loop, &self->tick);
    uv_timer_start(&self->tick, on_tick, TICK_MS, TICK_MS);
    return self;
}

bool queue_adopt(queue *self, int64_t id, const char *submission, int task, failure *why)
{
    return self->jobs.executor->ops->adopt(self->jobs.executor, job_find(&self->jobs, id), submission, task,
                                           why);
}

void queue_start(queue *self, bool is_paused)
{
    self->jobs.executor->ops->start(self->jobs.executor);
    queue_set_paused(self, is_paused);
}

void queue_stop(queue *self)
{
    uv_timer_stop(&self->tick);
    self->jobs.executor->ops->stop(self->jobs.executor);
    on_tick(&self->tick);
    job_table_for_each(&self->jobs, job_notify_watchers);
}

void queue_close(queue *self)
{
    self->jobs.executor->ops->close(self->jobs.executor);
    job_table_free(&self->jobs);
    close_and_free(&self->tick);
}

void queue_set_paused(queue *self, bool is_paused)
{
    self->jobs.is_paused = is_paused;
    if (is_paused) {
        self->jobs.executor->ops->park_all(self->jobs.executor);
    }
    dispatch(self);
}

bool queue_is_paused(const queue *self)
{
    return self->jobs.is_paused;
}

bool queue_is_running_any(const queue *self)
{
    return self->jobs.executor->ops->has_jobs_to_park(self->jobs.executor);
}

/* --- Adding and cancelling --- */

void queue_add(queue *self, const job_row *row)
{
    job *const added = must_allocate(sizeof *added);
    *added = (job){.entry.id = row->id,
                   .who = row->who,
                   .kind = row->kind,
                   .parent = row->parent != 0 ? job_find(&self->jobs, row->parent) : NULL,
                   .phase = row->children > 0 ? PHASE_PARENT : PHASE_HELD,
                   .spec = row->who->queued < MAX_CACHED_SPECS ? json_incref(row->spec) : NULL,
                   .attempts = row->attempts,
                   .earlier_seconds = row->run_seconds,
                   .progress = row->progress};
    if (added->phase == PHASE_PARENT) {
        added->children = must_allocate(sizeof *added->children);
        *added->children = (sweep_children){.count = row->children, .faults = row->faults};
        memcpy(added->children->ended, row->ended, sizeof row->ended);
    }
    job_table_insert(&self->jobs, added);
    if (added->phase == PHASE_PARENT) {
        sweep_parent_finish_if_complete(added);
    }
    if (row->is_new && row->parent == 0) {
        const job_event event = job_event_of(added);
        monitor_publish_state(self->jobs.monitor, &event);
    }
}

static job *find_held(const queue *self, int64_t id)
{
    job *const found = job_find(&self->jobs, id);
    return found != NULL && found->phase == PHASE_HELD ? found : NULL;
}

bool queue_holds(const queue *self, int64_t id)
{
    const job *const held = find_held(self, id);
    return held != NULL && (held->parent == NULL || !held->parent->cancelling);
}

static void apply_needs(job *held, const job_needs *needs)
{
    const double max_timeout = held->table->runtime->settings.max_timeout;
    const bool has_shorter_timeout = needs->timeout > 0 && (max_timeout == 0 || needs->timeout < max_timeout);
    held->timeout = has_shorter_timeout ? needs->timeout : max_timeout;
    held->requested_backend = needs->requested_backend;
    memcpy(held->is_small_on, needs->small, sizeof needs->small);
    held->entry.priority = needs->priority;
    held->entry.is_exclusive = needs->is_exclusive;
    held->entry.memory_bytes = needs->memory_bytes;
    held->entry.extra_bytes = needs->extra_bytes;
    held->entry.host_bytes = needs->host_bytes;
}

void queue_release(queue *self, int64_t id, const job_needs *needs)
{
    if (!queue_holds(self, id)) {
        return;
    }
    job *const held = job_find(&self->jobs, id);
    apply_needs(held, needs);
    job_enqueue(held, false);
    held->estimated_seconds = needs->seconds[held->entry.share->type];
    dispatch(self);
}

void queue_reject(queue *self, int64_t id, const failure *why)
{
    job *const held = find_held(self, id);
    if (held != NULL) {
        job_end_failed(held, why);
    }
}

void queue_cancel(queue *self, int64_t id)
{
    job *const found = job_find(&self->jobs, id);
    if (found == NULL) {
        return;
    }
    if (found->phase == PHASE_PARENT) {
        sweep_parent_cancel(found);
    } else {
        job_cancel(found);
    }
    dispatch(self);
}

/* --- Queries --- */

user *queue_user_of(const queue *self, int64_t id)
{
    const job *const found = job_find(&self->jobs, id);
    return found != NULL ? found->who : NULL;
}

bool queue_watch(queue *self, int64_t id, watcher *waiting)
{
    job *const found = self->jobs.runtime->stopping ? NULL : job_find(&self->jobs, id);
    if (found != NULL) {
        LIST_INSERT_HEAD(&found->watchers, waiting, link);
    }
    return found != NULL;
}

void queue_unwatch(watcher *waiting)
{
    LIST_REMOVE(waiting, link);
}

void queue_update_row(const queue *self, json_t *row)
{
    json_object_set_new(row, "waiting", json_null());
    json_object_set_new(row, "interim", json_null());
    const job *const found = job_find(&self->jobs, json_integer_at(row, "id"));
    if (found == NULL || json_integer_at(row, "finished_at") != 0) {
        return;
    }
    json_object_set_new(row, "progress", json_real(job_progress(found)));
    if (found->interim != NULL) {
        /* A copy, since another thread may write the row. */
        json_object_set_new(row, "interim", json_deep_copy(found->interim));
    }
    if (job_state_named(json_string_at(row, "state")) == JOB_QUEUED) {
        json_object_set_new(row, "waiting", wait_reason_of(found));
    }
    self->jobs.executor->ops->annotate_row(self->jobs.executor, found, row);
}

void queue_update_event(const queue *self, job_event *event)
{
    const job *const found = job_find(&self->jobs, event->id);
    if (found != NULL) {
        *event = job_event_of(found);
    }
}

int64_t *queue_counts(queue *self)
{
    return self->jobs.monitor->counts.jobs;
}

capacity queue_capacity(const queue *self)
{
    capacity offered = {.limits = &self->jobs.runtime->settings,
                        .disk_bytes = folders_space(self->jobs.folders).total};
    const char *const missing_gpu = executor_missing_gpu(self->jobs.executor);
    if (missing_gpu != NULL) {
        snprintf(offered.missing_gpu, sizeof offered.missing_gpu, "%s", missing_gpu);
    }
    self->jobs.executor->ops->get_capacity(self->jobs.executor, &offered);
    return offered;
}

executor *queue_executor(const queue *self)
{
    return self->jobs.executor;
}
