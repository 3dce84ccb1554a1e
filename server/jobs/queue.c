#include "server/jobs/queue.h"

#include "protocol/json_text.h"
#include "protocol/memory.h"
#include "protocol/message.h"
#include "server/janitor.h"
#include "server/jobs/needs.h"
#include "server/log.h"
#include "server/store/records.h"

#include <inttypes.h>
#include <math.h>
#include <search.h>
#include <stdlib.h>

enum {
    MOST_STRIKES = 2
};

static const uint64_t UPKEEP_MS = 2000;

/* Progress is reported only every so often, so a death may have come a little after the last report. */
static const double TRIAL_MARGIN_SECONDS = 1;

typedef enum {
    HELD,
    WAITING,
    LOADING, /* it has a stream, and its spec is on its way from the store */
    RUNNING,
    ENDING /* its outcome is on its way to the store */
} job_phase;

typedef struct job {
    ticket place; /* first, so that a ticket is its job, and so is a pointer to an id */
    queue *owner;
    job_phase phase;
    job_state state;
    int attempts;
    int device;
    int stream;
    bool cancelling;
    double timeout;
    double earlier_seconds; /* the run time of the attempts before this one */
    double run_seconds;
    double progress;
    double died_at_progress; /* the furthest at which a worker has died under it */
    double trial_ends_at;    /* in run time */
    json_t *outcome;
    LIST_HEAD(, watcher) watchers;
} job;

struct queue {
    service *owner;
    void *jobs; /* a tsearch tree, by id */
    scheduler waiting;
    job *streams[MOST_GPUS + 1][MOST_STREAMS];
    ticket_line unrecorded; /* ended, but the store could not write that */
    int64_t counts[JOB_STATES];
    uv_timer_t upkeep;
};

static int compare_ids(const void *one, const void *other)
{
    const int64_t difference = *(const int64_t *)one - *(const int64_t *)other;
    return (difference > 0) - (difference < 0);
}

static job *find(const queue *self, int64_t id)
{
    job *const *const node = tfind(&id, &self->jobs, compare_ids);
    return node != NULL ? *node : NULL;
}

static void set_state(job *self, job_state state)
{
    self->owner->counts[self->state]--;
    self->owner->counts[state]++;
    self->state = state;
}

static device_load *load_under(const job *self)
{
    return &fleet_loads(self->owner->owner->fleet)[self->device];
}

static void vacate(job *self)
{
    self->owner->streams[self->device][self->stream] = NULL;
    load_remove(load_under(self), &self->place);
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
    json_decref(self->outcome);
    free(self);
}

/* --- Ending --- */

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
    set_state(self, job_state_named(json_string_at(self->outcome, "state")));
    if (self->state != JOB_DONE) {
        janitor_empty_trash(owner->owner->janitor);
    }
    tdelete(self, &owner->jobs, compare_ids);
    tell_watchers(self);
    free_job(self);
}

static void record_end(job *self)
{
    records_end_job(self->owner->owner->store, self->place.id, self->outcome,
                    (store_listener){on_end_recorded, self});
}

/* Takes the reference to `outcome`. */
static void end(job *self, json_t *outcome)
{
    if (self->phase == WAITING) {
        scheduler_remove(&self->owner->waiting, &self->place);
    } else if (self->phase != HELD) {
        vacate(self);
    }
    const bool done = job_state_named(json_string_at(outcome, "state")) == JOB_DONE;
    json_object_set_new(outcome, "progress", json_real(done ? 1 : self->progress));
    json_object_set_new(outcome, "attempts", json_integer(self->attempts));
    self->phase = ENDING;
    self->outcome = outcome;
    record_end(self);
}

static void end_cancelled(job *self)
{
    end(self, json_pack("{s:s}", "state", JOB_STATE_NAMES[JOB_CANCELLED]));
}

static void end_failed(job *self, const failure *why)
{
    end(self, json_pack("{s:s, s:o}", "state", JOB_STATE_NAMES[JOB_FAILED], "error", failure_to_json(why)));
}

/* --- Starting --- */

static void dispatch(queue *self);

static json_t *run_message(const job *self, json_t *rows)
{
    const folders *const state = &self->owner->owner->folders;
    json_t *const inputs = json_object();
    for (size_t i = 1; i < json_array_size(rows); i++) {
        const json_t *const input = json_array_get(rows, i);
        json_object_set_new(inputs, json_string_at(input, "key"), folders_input(state, input));
    }
    const double seconds_left = self->timeout > 0 ? fmax(self->timeout - self->earlier_seconds, 1e-9) : 0;
    char *const folder = folders_attempt(state, self->place.id, self->attempts);
    json_t *const message =
        json_pack("{s:s, s:I, s:i, s:O, s:o, s:s, s:f}", "type", "run", "id", (json_int_t)self->place.id,
                  "stream", self->stream, "spec", json_object_get(json_array_get(rows, 0), "spec"), "inputs",
                  inputs, "folder", folder, "seconds_allowed", seconds_left);
    free(folder);
    return message;
}

/* The job still exists: a record of its end would be answered after this. */
static void on_order_loaded(void *context, json_t *rows, const failure *why)
{
    job *const self = context;
    service *const owner = self->owner->owner;
    if (self->phase != LOADING || owner->stopping) {
        return;
    }
    if (rows == NULL) {
        end_failed(self, why);
        dispatch(self->owner);
        return;
    }
    self->phase = RUNNING;
    self->attempts++;
    set_state(self, JOB_RUNNING);
    records_start_job(owner->store, self->place.id, self->attempts,
                      fleet_describe_stream(owner->fleet, self->device, self->stream));
    fleet_send(owner->fleet, self->device, run_message(self, rows));
}

static void start(job *self, int device)
{
    queue *const owner = self->owner;
    scheduler_remove(&owner->waiting, &self->place);
    self->phase = LOADING;
    self->device = device;
    self->stream = 0;
    while (owner->streams[device][self->stream] != NULL) {
        self->stream++;
    }
    owner->streams[device][self->stream] = self;
    load_add(load_under(self), &self->place);
    records_load_order(owner->owner->store, self->place.id, (store_listener){on_order_loaded, self});
}

static void dispatch(queue *self)
{
    const device_load *const loads = fleet_loads(self->owner->fleet);
    const int count = fleet_size(self->owner->fleet);
    int device = 0;
    ticket *next = NULL;
    while ((next = scheduler_pick(&self->waiting, loads, count, &device)) != NULL) {
        if (next->memory_bytes <= loads[device].memory_limit) {
            start((job *)next, device);
            continue;
        }
        /* It was accepted when the daemon had more. */
        failure why;
        fail_for_memory(&why, FAIL_OUT_OF_MEMORY, (double)next->memory_bytes,
                        largest_memory(loads, count, next->type), next->type);
        end_failed((job *)next, &why);
    }
}

static void line_up(job *self)
{
    self->phase = WAITING;
    scheduler_add(&self->owner->waiting, &self->place);
}

/* --- What the workers say --- */

static void acquit(job *self)
{
    load_remove(load_under(self), &self->place);
    self->place.suspect = false;
    self->place.strikes = 0;
    load_add(load_under(self), &self->place);
}

static void note_progress(job *self, const json_t *message)
{
    self->progress = json_number_at(message, "progress");
    self->run_seconds = json_number_at(message, "run_s");
    if (self->progress <= self->died_at_progress) {
        self->trial_ends_at = self->run_seconds + TRIAL_MARGIN_SECONDS;
    } else if (self->place.suspect && self->run_seconds > self->trial_ends_at) {
        acquit(self);
    }
}

static void on_message(void *context, int device, json_t *message)
{
    queue *const self = context;
    job *const subject = find(self, json_integer_at(message, "id"));
    if (subject == NULL || subject->phase != RUNNING || subject->device != device) {
        return;
    }
    if (message_is(message, "ended")) {
        end(subject, json_incref(json_object_get(message, "outcome")));
    } else {
        note_progress(subject, message);
    }
    dispatch(self);
}

static void interrupt(job *self, const char *reason)
{
    if (self->cancelling) {
        end_cancelled(self);
        return;
    }
    if (self->place.suspect && self->place.strikes + 1 == MOST_STRIKES) {
        failure why;
        fail(&why, FAIL_DEVICE_FAULT, NULL, "the device failed under this job %d times in a row: %s",
             MOST_STRIKES + 1, reason);
        end_failed(self, &why);
        return;
    }
    vacate(self);
    self->place.strikes += self->place.suspect;
    self->place.suspect = true;
    self->died_at_progress = fmax(self->died_at_progress, self->progress);
    self->trial_ends_at = TRIAL_MARGIN_SECONDS;
    self->earlier_seconds += self->run_seconds;
    self->run_seconds = 0;
    self->progress = 0;
    set_state(self, JOB_QUEUED);
    records_requeue_job(self->owner->owner->store, self->place.id, self->earlier_seconds);
    line_up(self);
}

static void on_lost(void *context, int device, const char *reason)
{
    queue *const self = context;
    for (int stream = 0; stream < MOST_STREAMS; stream++) {
        job *const lost = self->streams[device][stream];
        if (lost != NULL && lost->phase == RUNNING) {
            interrupt(lost, reason);
        } else if (lost != NULL) {
            vacate(lost);
            line_up(lost);
        }
    }
    janitor_empty_trash(self->owner->janitor);
    dispatch(self);
}

static void on_ready(void *context)
{
    dispatch(context);
}

/* --- The queue as a whole --- */

static void record_progress(queue *self)
{
    for (int device = 0; device < fleet_size(self->owner->fleet); device++) {
        for (int stream = 0; stream < MOST_STREAMS; stream++) {
            const job *const running = self->streams[device][stream];
            if (running != NULL && running->run_seconds > 0) {
                records_note_progress(self->owner->store, running->place.id, running->progress,
                                      running->earlier_seconds + running->run_seconds);
            }
        }
    }
}

static void on_upkeep(uv_timer_t *timer)
{
    queue *const self = timer->data;
    record_progress(self);
    ticket *ended = NULL;
    TAILQ_FOREACH (ended, &self->unrecorded, link) {
        record_end((job *)ended);
    }
    TAILQ_INIT(&self->unrecorded);
}

queue *queue_open(service *owner)
{
    queue *const self = must_allocate(sizeof *self);
    self->owner = owner;
    scheduler_init(&self->waiting);
    TAILQ_INIT(&self->unrecorded);
    uv_timer_init(&owner->loop, &self->upkeep);
    self->upkeep.data = self;
    uv_timer_start(&self->upkeep, on_upkeep, UPKEEP_MS, UPKEEP_MS);
    fleet_listen(owner->fleet, (fleet_listener){on_ready, on_message, on_lost, self});
    return self;
}

static void stop_job(const void *node, VISIT visit, int depth)
{
    (void)depth;
    job *const self = *(job *const *)node;
    if (visit != postorder && visit != leaf) {
        return;
    }
    if (self->phase == RUNNING && self->cancelling) {
        end_cancelled(self);
    }
    tell_watchers(self);
}

void queue_stop(queue *self)
{
    uv_timer_stop(&self->upkeep);
    on_upkeep(&self->upkeep);
    twalk(self->jobs, stop_job);
}

void queue_close(queue *self)
{
    tdestroy(self->jobs, free_job);
    close_and_free(&self->upkeep);
}

void queue_add(queue *self, int64_t id, int attempts, double run_seconds)
{
    job *const added = must_allocate(sizeof *added);
    *added = (job){.place.id = id, .owner = self, .attempts = attempts, .earlier_seconds = run_seconds};
    if (tsearch(added, &self->jobs, compare_ids) == NULL) {
        abort(); /* out of memory */
    }
    self->counts[JOB_QUEUED]++;
}

static job *find_held(const queue *self, int64_t id)
{
    job *const found = find(self, id);
    return found != NULL && found->phase == HELD ? found : NULL;
}

bool queue_holds(const queue *self, int64_t id)
{
    return find_held(self, id) != NULL;
}

void queue_release(queue *self, int64_t id, const json_t *needs)
{
    job *const held = find_held(self, id);
    if (held != NULL) {
        held->timeout = needs_to_ticket(self->owner, needs, &held->place);
        line_up(held);
        dispatch(self);
    }
}

void queue_reject(queue *self, int64_t id, const failure *why)
{
    job *const held = find_held(self, id);
    if (held != NULL) {
        end_failed(held, why);
    }
}

void queue_cancel(queue *self, int64_t id)
{
    job *const found = find(self, id);
    if (found == NULL || found->phase == ENDING || found->cancelling) {
        return;
    }
    if (found->phase == RUNNING && !self->owner->stopping) {
        found->cancelling = true;
        fleet_send(self->owner->fleet, found->device,
                   json_pack("{s:s, s:I}", "type", "cancel", "id", (json_int_t)id));
    } else {
        end_cancelled(found);
        dispatch(self);
    }
}

bool queue_watch(queue *self, int64_t id, watcher *waiting)
{
    job *const found = self->owner->stopping ? NULL : find(self, id);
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
    const job *const found = find(self, json_integer_at(row, "id"));
    if (found != NULL && job_state_named(json_string_at(row, "state")) == JOB_RUNNING) {
        json_object_set_new(row, "progress", json_real(found->progress));
    }
}

int64_t *queue_counts(queue *self)
{
    return self->counts;
}
