#include "server/jobs/job.h"

#include "protocol/base/clock.h"
#include "protocol/base/json_text.h"
#include "protocol/base/memory.h"
#include "server/base/log.h"
#include "server/store/records.h"

#include <inttypes.h>
#include <search.h>
#include <stdlib.h>

static const double SWEEP_PROGRESS_INTERVAL_SECONDS = 0.1;

/* --- The table --- */

static int compare_ids(const void *one, const void *other)
{
    const int64_t difference = *(const int64_t *)one - *(const int64_t *)other;
    return (difference > 0) - (difference < 0);
}

static void count_job(const job *self, int sign)
{
    self->table->monitor->counts.jobs[self->state] += sign;
    self->who->queued += self->state == JOB_QUEUED && self->children == NULL ? sign : 0;
    self->who->running += self->state == JOB_RUNNING && self->children == NULL ? sign : 0;
}

void job_table_insert(job_table *self, job *added)
{
    added->table = self;
    if (tsearch(added, &self->by_id, compare_ids) == NULL) {
        abort(); /* out of memory */
    }
    count_job(added, 1);
}

job *job_find(const job_table *self, int64_t id)
{
    job *const *const node = tfind(&id, &self->by_id, compare_ids);
    return node != NULL ? *node : NULL;
}

typedef struct {
    void (*visit)(job *each);
} visitor;

static void visit_node(const void *node, VISIT order, void *context)
{
    const visitor *const given = context;
    if (order == postorder || order == leaf) {
        given->visit(*(job *const *)node);
    }
}

void job_table_for_each(const job_table *self, void (*visit)(job *each))
{
    twalk_r(self->by_id, visit_node, &(visitor){visit});
}

bool job_table_may_start_jobs(const job_table *self)
{
    return !self->is_paused && !self->runtime->stopping;
}

static void free_job(void *memory)
{
    job *const self = memory;
    free(self->children);
    json_decref(self->interim);
    json_decref(self->outcome);
    json_decref(self->spec);
    free(self);
}

void job_table_free(job_table *self)
{
    tdestroy(self->by_id, free_job);
    for (int64_t number = 0; number < self->share_count; number++) {
        free(self->shares[number]);
    }
    free(self->shares);
}

/* --- Waiting --- */

static share *share_of(job_table *self, const user *who, backend type)
{
    while (self->share_count <= who->number) {
        self->shares = must_grow(self->shares, (size_t)self->share_count, sizeof(share *));
        self->shares[self->share_count++] = NULL;
    }
    if (self->shares[who->number] == NULL) {
        self->shares[who->number] = must_allocate(DEVICE_BACKENDS * sizeof(share));
        for (backend each = 0; each < DEVICE_BACKENDS; each++) {
            scheduler_add_share(&self->scheduler, &self->shares[who->number][each], each);
        }
    }
    return &self->shares[who->number][type];
}

bool job_is_on_cpu(const job *self)
{
    return self->entry.share != NULL && self->entry.share->type == BACKEND_CPU;
}

int64_t job_memory_on(const job *self, backend type)
{
    const int64_t on_device = self->entry.memory_bytes - (job_is_on_cpu(self) ? self->entry.host_bytes : 0);
    return on_device + (type == BACKEND_CPU ? self->entry.host_bytes : 0);
}

/* The job must not be in the scheduler. */
static void fill_in_entry(job *self)
{
    const struct executor *const executor = self->table->executor;
    const backend type = executor->ops->choose_backend(executor, self);
    self->entry.memory_bytes = job_memory_on(self, type);
    self->entry.share = share_of(self->table, self->who, type);
    if (executor->ops->has_streams) {
        self->entry.small = self->is_small_on[type] && !self->entry.has_overrun;
        self->entry.is_suspect = self->failed_attempts > 0;
        self->entry.is_isolated = self->failed_attempts > 1;
    }
}

void job_enqueue(job *self, bool has_run)
{
    const share *const previous = self->entry.share;
    self->phase = PHASE_WAITING;
    fill_in_entry(self);
    scheduler_add(&self->table->scheduler, &self->entry, has_run && self->entry.share == previous,
                  clock_seconds());
}

void job_move_to_chosen_backend(job *self)
{
    scheduler_remove(&self->table->scheduler, &self->entry);
    fill_in_entry(self);
    scheduler_add(&self->table->scheduler, &self->entry, false, self->entry.since);
}

/* --- State and progress --- */

int64_t sweep_children_ended(const sweep_children *self)
{
    return self->ended[JOB_DONE] + self->ended[JOB_FAILED] + self->ended[JOB_CANCELLED];
}

static bool has_ended(const job *self)
{
    return self->state != JOB_QUEUED && self->state != JOB_RUNNING;
}

double job_progress(const job *self)
{
    if (self->children == NULL || has_ended(self)) {
        return self->progress;
    }
    const struct executor *const executor = self->table->executor;
    const double running = executor->ops->sum_progress(executor, self);
    return ((double)sweep_children_ended(self->children) + running) / (double)self->children->count;
}

job_event job_event_of(const job *self)
{
    return (job_event){
        .id = self->entry.id,
        .parent = self->parent != NULL ? self->parent->entry.id : 0,
        .children = self->children != NULL ? self->children->count : 0,
        .kind = self->kind,
        .who = self->who,
        .state = self->state,
        .attempts = self->attempts,
        .progress = job_progress(self),
        .outcome = has_ended(self) ? self->outcome : NULL,
    };
}

void job_set_state(job *self, job_state state, transition details)
{
    count_job(self, -1);
    self->state = state;
    count_job(self, 1);
    job_event event = job_event_of(self);
    event.transition = details;
    monitor_publish_state(self->table->monitor, &event);
}

static void publish_sweep_progress(job *parent)
{
    const double now = clock_seconds();
    if (now - parent->children->published_at >= SWEEP_PROGRESS_INTERVAL_SECONDS) {
        parent->children->published_at = now;
        const job_event event = job_event_of(parent);
        monitor_publish_progress(parent->table->monitor, &event);
    }
}

void job_publish_progress(job *self)
{
    const job_event event = job_event_of(self);
    monitor_publish_progress(self->table->monitor, &event);
    if (self->parent != NULL) {
        publish_sweep_progress(self->parent);
    }
}

void job_store_device_time(job *self)
{
    if (self->unstored_seconds > 0) {
        records_note_compute(self->table->store, self->entry.id, self->attempts, self->charged_seconds);
        self->unstored_seconds = 0;
    }
}

void job_notify_watchers(job *self)
{
    while (!LIST_EMPTY(&self->watchers)) {
        watcher *const first = LIST_FIRST(&self->watchers);
        LIST_REMOVE(first, link);
        first->on_end(first->context);
    }
}

/* --- Ending --- */

static void on_end_recorded(void *context, json_t *rows, const failure *why)
{
    job *const self = context;
    job_table *const table = self->table;
    if (rows == NULL) {
        if (TAILQ_EMPTY(&table->unrecorded)) {
            log_line("the end of job %" PRId64 " will be recorded later: %s", self->entry.id, why->detail);
        }
        TAILQ_INSERT_TAIL(&table->unrecorded, &self->entry, link);
        return;
    }
    job_set_state(self, job_state_named(json_string_at(self->outcome, "state")), (transition){0});
    if (json_true_at(self->outcome, "has_stale_files")) {
        cleanup_empty_trash(table->cleanup);
    }
    tdelete(self, &table->by_id, compare_ids);
    job_notify_watchers(self);
    if (self->parent != NULL) {
        self->parent->children->ended[self->state]++;
        publish_sweep_progress(self->parent);
        table->on_child_end(self);
    }
    free_job(self);
}

static void record_end(job *self, bool is_bulk)
{
    records_end_job(self->table->store, self->entry.id, self->outcome, is_bulk,
                    (store_listener){on_end_recorded, self});
}

void job_table_retry_unrecorded(job_table *self)
{
    sched_entry *ended = NULL;
    TAILQ_FOREACH (ended, &self->unrecorded, link) {
        record_end((job *)ended, false);
    }
    TAILQ_INIT(&self->unrecorded);
}

/* A watcher's read can then be answered right after the commit, without waiting for the next one too. */
static void notify_of_ending(job *self)
{
    watcher *next = NULL;
    for (watcher *each = LIST_FIRST(&self->watchers); each != NULL; each = next) {
        next = LIST_NEXT(each, link);
        if (each->on_ending != NULL) {
            LIST_REMOVE(each, link);
            each->on_ending(each->context);
        }
    }
}

/* Most jobs are done before their first progress report, and so have left no checkpoint to delete. */
static bool may_have_left_files(const job *self, bool is_done)
{
    return self->attempts > 1 || self->run_seconds > 0 || (self->attempts > 0 && !is_done);
}

void job_end(job *self, json_t *outcome)
{
    if (self->phase == PHASE_WAITING) {
        scheduler_remove(&self->table->scheduler, &self->entry);
    } else if (self->phase == PHASE_ASSIGNED) {
        self->table->executor->ops->release(self->table->executor, self, outcome);
    }
    if (json_number_at(json_object_get(outcome, "timings"), "compute_ms") == 0) {
        job_store_device_time(self);
    }
    const bool is_done = job_state_named(json_string_at(outcome, "state")) == JOB_DONE;
    self->progress = is_done ? 1 : self->progress;
    json_object_set_new(outcome, "progress", json_real(self->progress));
    json_object_set_new(outcome, "attempts", json_integer(self->attempts));
    json_object_set_new(outcome, "has_stale_files", json_boolean(may_have_left_files(self, is_done)));

    /* Later writes may overtake a bulk write, which is safe only for a job that no executor has. */
    const bool is_bulk = self->phase == PHASE_HELD && self->parent != NULL && self->parent->cancelling;
    self->phase = PHASE_ENDING;
    self->outcome = outcome;
    record_end(self, is_bulk);
    if (!is_bulk) {
        notify_of_ending(self);
    }
}

json_t *job_outcome_cancelled(void)
{
    return json_pack("{s:s}", "state", JOB_STATE_NAMES[JOB_CANCELLED]);
}

json_t *job_outcome_failed(const failure *why)
{
    return json_pack("{s:s, s:o}", "state", JOB_STATE_NAMES[JOB_FAILED], "error", failure_to_json(why));
}

void job_end_cancelled(job *self)
{
    job_end(self, job_outcome_cancelled());
}

void job_end_failed(job *self, const failure *why)
{
    job_end(self, job_outcome_failed(why));
}

void job_cancel(job *self)
{
    if (self->phase == PHASE_ENDING || self->cancelling) {
        return;
    }
    self->cancelling = true;
    if (self->phase == PHASE_ASSIGNED) {
        self->table->executor->ops->cancel(self->table->executor, self);
    } else {
        job_end_cancelled(self);
    }
}
