#include "protocol/base/clock.h"
#include "protocol/base/json_text.h"
#include "protocol/base/memory.h"
#include "server/base/log.h"
#include "server/executors/slurm/cluster.h"
#include "server/jobs/cleanup.h"
#include "server/jobs/job.h"
#include "server/store/records.h"

#include <inttypes.h>
#include <search.h>
#include <stdlib.h>

static const uint64_t UPKEEP_MS = 2000;
static const int64_t SHORT_LINE = 64; /* of one user's jobs */

static int compare_ids(const void *one, const void *other)
{
    const int64_t difference = *(const int64_t *)one - *(const int64_t *)other;
    return (difference > 0) - (difference < 0);
}

job *job_find(const queue *self, int64_t id)
{
    job *const *const node = tfind(&id, &self->jobs, compare_ids);
    return node != NULL ? *node : NULL;
}

static void count_job(const job *self, int sign)
{
    self->owner->counts[self->state] += sign;
    self->who->queued += self->state == JOB_QUEUED && self->children == NULL ? sign : 0;
    self->who->running += self->state == JOB_RUNNING && self->children == NULL ? sign : 0;
}

job_event job_event_of(const job *self)
{
    const bool is_parent = self->children != NULL;
    const bool has_ended = self->state != JOB_QUEUED && self->state != JOB_RUNNING;
    const bool has_device = self->state == JOB_RUNNING && !is_parent;
    return (job_event){
        .id = self->place.id,
        .parent = self->parent != NULL ? self->parent->place.id : 0,
        .children = is_parent ? family_size(self) : 0,
        .kind = self->kind,
        .who = self->who,
        .state = self->state,
        .attempts = self->attempts,
        .progress = is_parent && !has_ended ? family_progress(self) : self->progress,
        .device = has_device ? fleet_label(self->owner->owner->fleet, self->device) : NULL,
        .waited_seconds = self->waited_seconds,
        .outcome = has_ended ? self->outcome : NULL,
    };
}

static void tell_state(const job *self, const char *reason)
{
    job_event event = job_event_of(self);
    event.reason = reason;
    monitor_publish_state(&self->owner->owner->monitor, &event);
}

void job_set_state(job *self, job_state state, const char *reason)
{
    count_job(self, -1);
    self->state = state;
    count_job(self, 1);
    tell_state(self, reason);
}

void job_note_start(job *self, json_t *device, int64_t started_at)
{
    job_set_state(self, JOB_RUNNING, NULL);
    records_start_job(self->owner->owner->store, self->place.id, self->attempts, device, started_at);
    if (self->parent != NULL) {
        family_note_start(self);
    }
}

void job_tell_progress(job *self)
{
    const job_event event = job_event_of(self);
    monitor_publish_progress(&self->owner->owner->monitor, &event);
    if (self->parent != NULL) {
        family_note_progress(self);
    }
}

void job_charge(job *self, double device_seconds)
{
    self->place.owner->clock += device_seconds;
    self->who->device_seconds += device_seconds;
    counters_record_device_time(&self->owner->owner->monitor.counts, device_seconds, clock_seconds());
}

static void tell_watchers(job *self)
{
    while (!LIST_EMPTY(&self->watchers)) {
        watcher *const first = LIST_FIRST(&self->watchers);
        queue_unwatch(first);
        first->on_end(first->context);
    }
}

static void free_job(void *memory)
{
    job *const self = memory;
    family_free(self);
    json_decref(self->outcome);
    json_decref(self->node);
    json_decref(self->spec);
    free(self);
}

/* --- Ending --- */

/* A job that was done before its first report has left no checkpoint, and most are such. */
static bool may_have_left_files(const job *self, bool is_done)
{
    return self->attempts > 1 || self->run_seconds > 0 || (self->attempts > 0 && !is_done);
}

static void on_end_recorded(void *context, json_t *rows, const failure *why)
{
    job *const self = context;
    queue *const owner = self->owner;
    if (rows == NULL) {
        if (TAILQ_EMPTY(&owner->unrecorded)) {
            log_line("the end of job %" PRId64 " will be recorded later: %s", self->place.id, why->detail);
        }
        TAILQ_INSERT_TAIL(&owner->unrecorded, &self->place, link);
        return;
    }
    job_set_state(self, job_state_named(json_string_at(self->outcome, "state")), NULL);
    if (json_true_at(self->outcome, "untidy")) {
        cleanup_empty_trash(owner->owner->cleanup);
    }
    tdelete(self, &owner->jobs, compare_ids);
    tell_watchers(self);
    if (self->parent != NULL) {
        family_note_end(self);
    }
    free_job(self);
}

static void record_end(job *self, bool is_one_of_many)
{
    records_end_job(self->owner->owner->store, self->place.id, self->outcome, is_one_of_many,
                    (store_listener){on_end_recorded, self});
}

void job_end(job *self, json_t *outcome)
{
    if (self->phase == WAITING) {
        scheduler_remove(&self->owner->waiting, &self->place);
    } else if (self->phase == LOADING || self->phase == RUNNING) {
        running_vacate(self);
    }
    const bool done = job_state_named(json_string_at(outcome, "state")) == JOB_DONE;
    self->progress = done ? 1 : self->progress;
    json_object_set_new(outcome, "progress", json_real(self->progress));
    json_object_set_new(outcome, "attempts", json_integer(self->attempts));
    json_object_set_new(outcome, "untidy", json_boolean(may_have_left_files(self, done)));

    /* Later batches may pass such an end, which is safe only for a job that is on no device or cluster. */
    const bool is_one_of_many = self->phase == HELD && self->parent != NULL && self->parent->cancelling;
    self->phase = ENDING;
    self->outcome = outcome;
    record_end(self, is_one_of_many);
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
    if (self->phase == ENDING || self->cancelling) {
        return;
    }
    self->cancelling = true;
    if (self->phase == PARENT) {
        family_cancel(self);
    } else if (self->phase == SUBMITTED) {
        cluster_cancel(self);
    } else if (self->phase == RUNNING && !self->owner->owner->stopping) {
        running_summon(self, "cancel");
    } else {
        job_end_cancelled(self);
    }
}

/* --- The queue as a whole --- */

static void on_upkeep(uv_timer_t *timer)
{
    queue *const self = timer->data;
    int cursor = 0;
    for (const job *running = NULL; (running = running_next(self, &cursor)) != NULL;) {
        if (running->run_seconds > 0) {
            records_note_progress(self->owner->store, running->place.id, running->progress,
                                  running->earlier_seconds + running->run_seconds);
        }
    }
    ticket *ended = NULL;
    TAILQ_FOREACH (ended, &self->unrecorded, link) {
        record_end((job *)ended, false);
    }
    TAILQ_INIT(&self->unrecorded);
    store_look_for_room(self->owner->store);
    running_dispatch(self); /* for turns that are over, and memory that has come free */
}

queue *queue_open(service *owner)
{
    queue *const self = must_allocate(sizeof *self);
    *self = (queue){.owner = owner, .is_paused = true, .upkeep.data = self};
    scheduler_init(&self->waiting, owner->settings.turn);
    TAILQ_INIT(&self->unrecorded);
    uv_timer_init(&owner->loop, &self->upkeep);
    uv_timer_start(&self->upkeep, on_upkeep, UPKEEP_MS, UPKEEP_MS);
    running_open(self);
    return self;
}

bool queue_open_cluster(queue *self, failure *why)
{
    self->cluster = cluster_open(self, why);
    return self->cluster != NULL;
}

bool queue_find_in_slurm(queue *self, int64_t id, const char *submission, int task, failure *why)
{
    if (self->cluster == NULL) {
        return fail(why, FAIL_CONFLICT, NULL,
                    "Slurm may be running job %" PRId64
                    "; start with --executor slurm until its jobs have ended",
                    id);
    }
    cluster_adopt(self->cluster, job_find(self, id), submission, task);
    return true;
}

void queue_start(queue *self, bool is_paused)
{
    if (self->cluster != NULL) {
        cluster_start(self->cluster);
    }
    queue_set_paused(self, is_paused);
}

static void stop_job(const void *node, VISIT visit, int depth)
{
    (void)depth;
    job *const self = *(job *const *)node;
    if (visit != postorder && visit != leaf) {
        return;
    }
    if (self->phase == RUNNING && self->cancelling) {
        job_end_cancelled(self);
    }
    tell_watchers(self);
}

void queue_stop(queue *self)
{
    if (self->cluster != NULL) {
        cluster_stop(self->cluster);
    }
    uv_timer_stop(&self->upkeep);
    on_upkeep(&self->upkeep);
    twalk(self->jobs, stop_job);
}

void queue_close(queue *self)
{
    if (self->cluster != NULL) {
        cluster_close(self->cluster);
    }
    tdestroy(self->jobs, free_job);
    close_and_free(&self->upkeep);
}

void queue_add(queue *self, const job_row *row)
{
    job *const added = must_allocate(sizeof *added);
    *added = (job){.place.id = row->id,
                   .owner = self,
                   .who = row->who,
                   .kind = row->kind,
                   .parent = row->parent != 0 ? job_find(self, row->parent) : NULL,
                   .spec = row->who->queued < SHORT_LINE ? json_incref(row->spec) : NULL,
                   .attempts = row->attempts,
                   .earlier_seconds = row->run_seconds,
                   .progress = row->progress};
    if (tsearch(added, &self->jobs, compare_ids) == NULL) {
        abort(); /* out of memory */
    }
    if (row->children > 0) {
        family_open(added, row);
    }
    count_job(added, 1);
    if (row->is_new && row->parent == 0) {
        tell_state(added, NULL);
    }
}

static job *find_held(const queue *self, int64_t id)
{
    job *const found = job_find(self, id);
    return found != NULL && found->phase == HELD ? found : NULL;
}

bool queue_holds(const queue *self, int64_t id)
{
    const job *const held = find_held(self, id);
    return held != NULL && (held->parent == NULL || !held->parent->cancelling);
}

void queue_release(queue *self, int64_t id, const job_needs *needs)
{
    if (!queue_holds(self, id)) {
        return;
    }
    job *const held = job_find(self, id);
    const double max_timeout = self->owner->settings.max_timeout;
    held->timeout = needs->timeout > 0 && (max_timeout == 0 || needs->timeout < max_timeout) ? needs->timeout
                                                                                             : max_timeout;
    placement_note_needs(held, needs);
    running_line_up(held, false);
    running_dispatch(self);
}

void queue_reject(queue *self, int64_t id, const failure *why)
{
    job *const held = find_held(self, id);
    if (held != NULL) {
        job_end_failed(held, why);
    }
}

user *queue_user_of(const queue *self, int64_t id)
{
    const job *const found = job_find(self, id);
    return found != NULL ? found->who : NULL;
}

void queue_cancel(queue *self, int64_t id)
{
    job *const found = job_find(self, id);
    if (found != NULL) {
        job_cancel(found);
        running_dispatch(self);
    }
}

void queue_set_paused(queue *self, bool is_paused)
{
    self->is_paused = is_paused;
    int cursor = 0;
    for (job *running = NULL; is_paused && (running = running_next(self, &cursor)) != NULL;) {
        if (running->phase == RUNNING && !running->place.is_leaving) {
            running_summon(running, "park");
        }
    }
    running_dispatch(self);
}

bool queue_is_paused(const queue *self)
{
    return self->is_paused;
}

bool queue_is_running_any(const queue *self)
{
    return running_next(self, &(int){0}) != NULL;
}

bool queue_watch(queue *self, int64_t id, watcher *waiting)
{
    job *const found = self->owner->stopping ? NULL : job_find(self, id);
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
    const job *const found = job_find(self, json_integer_at(row, "id"));
    if (found == NULL || json_integer_at(row, "finished_at") != 0) {
        return;
    }
    json_object_set_new(row, "progress",
                        json_real(found->children != NULL ? family_progress(found) : found->progress));
    wait_reason_add_to_row(found, row);
    if (self->cluster != NULL) {
        cluster_explain(self->cluster, found, row);
    }
}

void queue_update_event(const queue *self, job_event *event)
{
    const job *const found = job_find(self, event->id);
    if (found != NULL) {
        *event = job_event_of(found);
    }
}

int64_t *queue_counts(queue *self)
{
    return self->counts;
}

capacity queue_capacity(const queue *self)
{
    service *const owner = self->owner;
    capacity offered = {&owner->settings, fleet_choose(owner->fleet, BACKEND_AUTO),
                        .disk_bytes = folders_space(&owner->folders).total};
    const char *const missing_gpu = fleet_missing_gpu(owner->fleet);
    if (missing_gpu != NULL) {
        snprintf(offered.missing_gpu, sizeof offered.missing_gpu, "%s", missing_gpu);
    }
    for (backend type = 0; type < DEVICE_BACKENDS; type++) {
        offered.largest_memory[type] =
            largest_memory(fleet_loads(owner->fleet), fleet_size(owner->fleet), type);
    }
    offered.host_memory = host_memory(fleet_loads(owner->fleet), fleet_size(owner->fleet));
    return offered;
}

executor *queue_executor(const queue *self)
{
    return self->owner->fleet;
}
