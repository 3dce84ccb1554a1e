/*
 * Each user has a backlog of jobs that are due for a check: new ones, and those whose producer has ended.
 * Backlogs advance independently, each by one batch at a time. A batch is one job, or consecutive children of
 * one sweep. Their inputs are looked up, those that have all their files are validated on the thread pool,
 * and the results are stored.
 */
#include "server/intake/dependents.h"

#include "protocol/base/clock.h"
#include "protocol/base/json_text.h"
#include "protocol/base/memory.h"
#include "server/intake/recheck.h"
#include "server/intake/references.h"
#include "server/store/inputs.h"
#include "server/store/records.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_JOBS_PER_BATCH = 100,
    MAX_CACHED_SWEEPS = 4 /* per user */
};

/* After this long, a batch leaves its other jobs to the next, so that those already checked can start. */
static const double BATCH_SECONDS = 0.05;

typedef struct dependent {
    struct backlog *backlog;
    int64_t id;
    int64_t spec_id; /* its parent's, or else its own */
    watcher producer;
    TAILQ_ENTRY(dependent) link;
} dependent;

typedef struct {
    dependent *job;
    recheck_result found;
} batch_entry;

typedef struct backlog {
    const intake_context *intake;
    user *who;
    int64_t dependents; /* due, in the batch or waiting */
    TAILQ_HEAD(, dependent) due;
    dependent *latest_due;
    recheck *cache[MAX_CACHED_SWEEPS]; /* the most recently used first */
    bool is_busy;
    SLIST_ENTRY(backlog) link;

    /* The batch in progress. */
    batch_entry *entries;
    int count;
    int checked;
    int unrecorded;
    json_t *paths;
    recheck *checker;
} backlog;

struct dependents {
    const intake_context *intake;
    SLIST_HEAD(, backlog) backlogs;
};

static void free_dependent(dependent *job)
{
    job->backlog->dependents--;
    free(job);
}

static void reject(dependent *job, failure why)
{
    const intake_context *const intake = job->backlog->intake;
    if (why.code == FAIL_QUOTA) {
        why.code = FAIL_STORAGE;
    } else if (why.code == FAIL_UNSUPPORTED || why.code == FAIL_TOO_LARGE) {
        why.code = FAIL_INVALID;
    }
    if (!intake->runtime->stopping) { /* stopping interrupts checks, and the next start repeats them */
        queue_reject(intake->queue, job->id, &why);
    }
    free_dependent(job);
}

/* --- The cache of parsed sweeps --- */

static void clear_cache(backlog *self)
{
    for (int i = 0; i < MAX_CACHED_SWEEPS && self->cache[i] != NULL; i++) {
        recheck_close(self->cache[i]);
        self->cache[i] = NULL;
    }
}

/* Moves a sweep to the front of the cache. A new one evicts the least recently used. */
static recheck *cached_sweep(backlog *self, int64_t id)
{
    int place = 0;
    while (place < MAX_CACHED_SWEEPS - 1 && self->cache[place] != NULL && self->cache[place]->id != id) {
        place++;
    }
    recheck *found = self->cache[place];
    if (found != NULL && found->id != id) {
        recheck_close(found);
        found = NULL;
    }
    memmove(&self->cache[1], &self->cache[0], (size_t)place * sizeof(recheck *));
    self->cache[0] = found != NULL ? found : recheck_open(self->intake, id);
    return self->cache[0];
}

/* --- A batch; its steps are in reverse order --- */

static void start_batch(backlog *self);

static void end_batch(backlog *self)
{
    if (self->checker != NULL && self->checker != self->cache[0]) {
        recheck_close(self->checker);
    }
    self->checker = NULL;
    json_decref(self->paths);
    free(self->entries);
    start_batch(self);
}

static void reject_all(backlog *self, const failure *why)
{
    for (int i = 0; i < self->count; i++) {
        reject(self->entries[i].job, *why);
    }
    end_batch(self);
}

static void on_recorded(void *context, json_t *rows, const failure *why)
{
    const batch_entry *const entry = context;
    backlog *const self = entry->job->backlog;
    if (rows == NULL) {
        reject(entry->job, *why);
    } else {
        queue_release(self->intake->queue, entry->job->id, &entry->found.needs);
        free_dependent(entry->job);
    }
    if (--self->unrecorded == 0) {
        end_batch(self);
    }
}

static void record(backlog *self, batch_entry *entry)
{
    new_job *const found = &entry->found.record;
    found->user = self->who->name;
    new_jobs_resolve(self->intake->store, entry->job->id, found, (store_listener){on_recorded, entry});
    new_job_free(found);
    self->unrecorded++;
}

static void on_checked(void *context)
{
    backlog *const self = context;
    for (int i = self->count - 1; i >= self->checked; i--) {
        TAILQ_INSERT_HEAD(&self->due, self->entries[i].job, link);
    }
    for (batch_entry *entry = self->entries; entry < self->entries + self->checked; entry++) {
        if (entry->found.why.code == FAIL_NONE) {
            record(self, entry);
        } else {
            reject(entry->job, entry->found.why);
        }
    }
    if (self->unrecorded == 0) {
        end_batch(self);
    }
}

static void check(void *context)
{
    backlog *const self = context;
    const double deadline = clock_seconds() + BATCH_SECONDS;
    self->checked = 0;
    do {
        batch_entry *const entry = &self->entries[self->checked++];
        recheck_job(self->checker, entry->job->id, &entry->found);
    } while (self->checked < self->count && clock_seconds() < deadline);
}

static void start_checking(backlog *self)
{
    resolve_context *const resolver = &self->checker->resolver;
    resolver->offered = queue_capacity(self->intake->queue);
    json_object_clear(resolver->paths);
    json_object_update(resolver->paths, self->paths);
    runtime_offload_for(self->intake->runtime, self->who->number, POOL_CHECKS, check, on_checked, self);
}

static void on_spec_loaded(void *context, json_t *rows, const failure *why)
{
    backlog *const self = context;
    if (json_array_size(rows) == 0) { /* with no failure, they were cancelled and deleted meanwhile */
        reject_all(self, why);
        return;
    }
    self->checker->row = json_incref(json_array_get(rows, 0));
    json_array_clear(rows); /* so that the pool's thread, which frees the row, has the only reference */
    start_checking(self);
}

static void find_spec(backlog *self)
{
    const dependent *const first = self->entries[0].job;
    self->checker = first->spec_id != first->id ? cached_sweep(self, first->spec_id)
                                                : recheck_open(self->intake, first->id);
    if (self->checker->document != NULL) {
        start_checking(self);
    } else {
        records_get_job(self->intake->store, first->spec_id, INT64_MAX,
                        (store_listener){on_spec_loaded, self});
    }
}

static void make_due(void *context);

/* Whether a job's files all exist. If not, it leaves the batch, to fail or to wait. */
static bool has_its_files(backlog *self, dependent *job, const json_t *inputs)
{
    reference_check files = {self->intake->folders, .paths = self->paths};
    failure why;
    if (!references_check(&files, inputs, &why)) {
        reject(job, why);
        return false;
    }
    if (files.waits_for != 0 && !queue_watch(self->intake->queue, files.waits_for, &job->producer)) {
        make_due(job); /* the producer has ended since it was looked up */
    }
    return files.waits_for == 0;
}

static void on_inputs_found(void *context, json_t *rows, const failure *why)
{
    backlog *const self = context;
    if (rows == NULL) {
        reject_all(self, why);
        return;
    }
    json_t *const inputs = json_array();
    size_t next = 0;
    int ready = 0;
    for (int i = 0; i < self->count; i++) {
        dependent *const job = self->entries[i].job;
        json_array_clear(inputs);
        while (json_integer_at(json_array_get(rows, next), "job") == job->id) {
            json_array_append(inputs, json_array_get(rows, next++));
        }
        if (has_its_files(self, job, inputs)) {
            self->entries[ready++].job = job;
        }
    }
    json_decref(inputs);
    self->count = ready;
    if (ready > 0) {
        find_spec(self);
    } else {
        end_batch(self);
    }
}

/* Returns how many there are, which is 0 only if none is left. Those that were cancelled are dropped. */
static int take_due(backlog *self, dependent *taken[MAX_JOBS_PER_BATCH])
{
    int count = 0;
    dependent *next = TAILQ_FIRST(&self->due);
    self->latest_due = NULL;
    while (next != NULL && count < MAX_JOBS_PER_BATCH && (count == 0 || next->spec_id == taken[0]->spec_id)) {
        dependent *const job = next;
        next = TAILQ_NEXT(job, link);
        TAILQ_REMOVE(&self->due, job, link);
        if (queue_holds(self->intake->queue, job->id)) {
            taken[count++] = job;
        } else {
            free_dependent(job);
        }
    }
    return count;
}

static void start_batch(backlog *self)
{
    dependent *taken[MAX_JOBS_PER_BATCH];
    const int count = self->intake->runtime->stopping ? 0 : take_due(self, taken);
    self->is_busy = count > 0;
    if (self->dependents == 0) {
        clear_cache(self);
    }
    if (count == 0) {
        return;
    }
    self->count = count;
    self->entries = must_allocate((size_t)count * sizeof *self->entries);
    self->paths = json_object();
    int64_t ids[MAX_JOBS_PER_BATCH];
    for (int i = 0; i < count; i++) {
        self->entries[i].job = taken[i];
        ids[i] = taken[i]->id;
    }
    inputs_find_of_jobs(self->intake->store, ids, count, (store_listener){on_inputs_found, self});
}

/* --- Joining a backlog --- */

static void on_woken(void *context, json_t *rows, const failure *why)
{
    (void)rows;
    (void)why;
    start_batch(context);
}

static void make_due(void *context)
{
    dependent *const job = context;
    backlog *const self = job->backlog;

    /* A producer notifies its newest watcher first, but jobs should start in the order of their submission.
     */
    if (self->latest_due != NULL && job->id < self->latest_due->id) {
        TAILQ_INSERT_BEFORE(self->latest_due, job, link);
    } else {
        TAILQ_INSERT_TAIL(&self->due, job, link);
    }
    self->latest_due = job;

    /* The batch starts from the loop, once all that fall due together are in the backlog. */
    if (!self->is_busy) {
        self->is_busy = true;
        store_ping(self->intake->store, (store_listener){on_woken, self});
    }
}

static backlog *backlog_of(dependents *self, user *who)
{
    backlog *found = NULL;
    SLIST_FOREACH (found, &self->backlogs, link) {
        if (found->who == who) {
            return found;
        }
    }
    found = must_allocate(sizeof *found);
    *found = (backlog){.intake = self->intake, .who = who};
    TAILQ_INIT(&found->due);
    SLIST_INSERT_HEAD(&self->backlogs, found, link);
    return found;
}

void dependents_release_when_ready(dependents *self, const job_row *row, const job_needs *needs)
{
    if (needs->is_known) {
        queue_release(self->intake->queue, row->id, needs);
        return;
    }
    dependent *const job = must_allocate(sizeof *job);
    *job = (dependent){.backlog = backlog_of(self, row->who),
                       .id = row->id,
                       .spec_id = row->parent != 0 ? row->parent : row->id,
                       .producer = {.on_end = make_due, .context = job}};
    job->backlog->dependents++;
    make_due(job);
}

dependents *dependents_open(const intake_context *intake)
{
    dependents *const self = must_allocate(sizeof *self);
    self->intake = intake;
    return self;
}

/* Stopping the queue has notified every watcher, so all jobs are on the due lists. */
void dependents_close(dependents *self)
{
    while (!SLIST_EMPTY(&self->backlogs)) {
        backlog *const first = SLIST_FIRST(&self->backlogs);
        SLIST_REMOVE_HEAD(&self->backlogs, link);
        for (dependent *job = TAILQ_FIRST(&first->due), *next = NULL; job != NULL; job = next) {
            next = TAILQ_NEXT(job, link);
            free(job);
        }
        clear_cache(first);
        free(first);
    }
    free(self);
}
