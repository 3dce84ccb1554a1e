/*
 * Each user has a line of jobs that are due: new, or told that a job which they wait for has ended. The lines
 * advance side by side, each by one round at a time. A round takes a job, or a run of one sweep's children;
 * looks up their files; checks those that have them all, on the pool; and records what it found.
 */
#include "server/jobs/dependents.h"

#include "protocol/base/clock.h"
#include "protocol/base/json_text.h"
#include "protocol/base/memory.h"
#include "server/intake/recheck.h"
#include "server/intake/references.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_JOBS_PER_ROUND = 100,
    MAX_KEPT_SWEEPS = 4 /* of one user's */
};

/* After which a round leaves its other jobs to the next, so that the first can start. */
static const double ROUND_SECONDS = 0.05;

typedef struct dependent {
    struct line *line;
    int64_t id;
    int64_t spec_id; /* its parent's, or else its own */
    watcher producer;
    TAILQ_ENTRY(dependent) link;
} dependent;

typedef struct {
    dependent *job;
    recheck_result found;
} round_entry;

typedef struct line {
    service *owner;
    user *who;
    int64_t dependents; /* due, in the round or waiting */
    TAILQ_HEAD(, dependent) due;
    dependent *latest_due;
    recheck *kept[MAX_KEPT_SWEEPS]; /* the last used first */
    bool is_busy;
    SLIST_ENTRY(line) link;

    /* The round. */
    round_entry *entries;
    int count;
    int checked;
    int unrecorded;
    json_t *paths;
    recheck *checker;
} line;

struct dependents {
    service *owner;
    SLIST_HEAD(, line) lines;
};

static void forget(dependent *job)
{
    job->line->dependents--;
    free(job);
}

static void reject(dependent *job, failure why)
{
    service *const owner = job->line->owner;
    if (why.code == FAIL_QUOTA) {
        why.code = FAIL_STORAGE;
    } else if (why.code == FAIL_UNSUPPORTED || why.code == FAIL_TOO_LARGE) {
        why.code = FAIL_INVALID;
    }
    if (!owner->stopping) { /* which interrupts checks; the next start repeats them */
        queue_reject(owner->queue, job->id, &why);
    }
    forget(job);
}

/* --- The sweeps that a line keeps --- */

static void drop_kept(line *self)
{
    for (int i = 0; i < MAX_KEPT_SWEEPS && self->kept[i] != NULL; i++) {
        recheck_close(self->kept[i]);
        self->kept[i] = NULL;
    }
}

/* Moves a sweep's to the front, where a new one takes the place of the last. */
static recheck *keep(line *self, int64_t id)
{
    int place = 0;
    while (place < MAX_KEPT_SWEEPS - 1 && self->kept[place] != NULL && self->kept[place]->id != id) {
        place++;
    }
    recheck *found = self->kept[place];
    if (found != NULL && found->id != id) {
        recheck_close(found);
        found = NULL;
    }
    memmove(&self->kept[1], &self->kept[0], (size_t)place * sizeof(recheck *));
    self->kept[0] = found != NULL ? found : recheck_open(self->owner, id);
    return self->kept[0];
}

/* --- A round, from its end to its start --- */

static void start_round(line *self);

static void end_round(line *self)
{
    if (self->checker != NULL && self->checker != self->kept[0]) {
        recheck_close(self->checker);
    }
    self->checker = NULL;
    json_decref(self->paths);
    free(self->entries);
    start_round(self);
}

static void reject_all(line *self, const failure *why)
{
    for (int i = 0; i < self->count; i++) {
        reject(self->entries[i].job, *why);
    }
    end_round(self);
}

static void on_recorded(void *context, json_t *rows, const failure *why)
{
    const round_entry *const entry = context;
    line *const self = entry->job->line;
    if (rows == NULL) {
        reject(entry->job, *why);
    } else {
        queue_release(self->owner->queue, entry->job->id, &entry->found.needs);
        forget(entry->job);
    }
    if (--self->unrecorded == 0) {
        end_round(self);
    }
}

static void record(line *self, round_entry *entry)
{
    new_job *const found = &entry->found.record;
    found->user = self->who->name;
    records_resolve_job(self->owner->store, entry->job->id, found, (store_listener){on_recorded, entry});
    new_job_free(found);
    self->unrecorded++;
}

static void on_checked(void *context)
{
    line *const self = context;
    for (int i = self->count - 1; i >= self->checked; i--) {
        TAILQ_INSERT_HEAD(&self->due, self->entries[i].job, link);
    }
    for (round_entry *entry = self->entries; entry < self->entries + self->checked; entry++) {
        if (entry->found.why.code == FAIL_NONE) {
            record(self, entry);
        } else {
            reject(entry->job, entry->found.why);
        }
    }
    if (self->unrecorded == 0) {
        end_round(self);
    }
}

static void check(void *context)
{
    line *const self = context;
    const double deadline = clock_seconds() + ROUND_SECONDS;
    self->checked = 0;
    do {
        round_entry *const entry = &self->entries[self->checked++];
        recheck_job(self->checker, entry->job->id, &entry->found);
    } while (self->checked < self->count && clock_seconds() < deadline);
}

static void start_checking(line *self)
{
    resolver *const means = &self->checker->means;
    means->offered = queue_capacity(self->owner->queue);
    json_object_clear(means->paths);
    json_object_update(means->paths, self->paths);
    service_offload_for(self->owner, self->who, POOL_CHECKS, check, on_checked, self);
}

static void on_spec_loaded(void *context, json_t *rows, const failure *why)
{
    line *const self = context;
    if (json_array_size(rows) == 0) { /* with no failure, they were cancelled and deleted meanwhile */
        reject_all(self, why);
        return;
    }
    self->checker->row = json_incref(json_array_get(rows, 0));
    start_checking(self);
}

static void find_spec(line *self)
{
    const dependent *const first = self->entries[0].job;
    self->checker =
        first->spec_id != first->id ? keep(self, first->spec_id) : recheck_open(self->owner, first->id);
    if (self->checker->document != NULL) {
        start_checking(self);
    } else {
        records_get_job(self->owner->store, first->spec_id, INT64_MAX,
                        (store_listener){on_spec_loaded, self});
    }
}

static void make_due(void *context);

/* Whether a job's files all exist. If not, it leaves the round, to fail or to wait. */
static bool has_its_files(line *self, dependent *job, const json_t *inputs)
{
    reference_check files = {&self->owner->folders, NULL, self->paths, 0};
    failure why;
    if (!references_check(&files, inputs, &why)) {
        reject(job, why);
        return false;
    }
    if (files.waits_for != 0 && !queue_watch(self->owner->queue, files.waits_for, &job->producer)) {
        make_due(job); /* the producer has ended since it was looked up */
    }
    return files.waits_for == 0;
}

static void on_inputs_found(void *context, json_t *rows, const failure *why)
{
    line *const self = context;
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
        end_round(self);
    }
}

/* Returns how many there are, which is 0 only if none is left. Those that were cancelled are dropped. */
static int take_due(line *self, dependent *taken[MAX_JOBS_PER_ROUND])
{
    int count = 0;
    dependent *next = TAILQ_FIRST(&self->due);
    self->latest_due = NULL;
    while (next != NULL && count < MAX_JOBS_PER_ROUND && (count == 0 || next->spec_id == taken[0]->spec_id)) {
        dependent *const job = next;
        next = TAILQ_NEXT(job, link);
        TAILQ_REMOVE(&self->due, job, link);
        if (queue_holds(self->owner->queue, job->id)) {
            taken[count++] = job;
        } else {
            forget(job);
        }
    }
    return count;
}

static void start_round(line *self)
{
    dependent *taken[MAX_JOBS_PER_ROUND];
    const int count = self->owner->stopping ? 0 : take_due(self, taken);
    self->is_busy = count > 0;
    if (self->dependents == 0) {
        drop_kept(self);
    }
    if (count == 0) {
        return;
    }
    self->count = count;
    self->entries = must_allocate((size_t)count * sizeof *self->entries);
    self->paths = json_object();
    int64_t ids[MAX_JOBS_PER_ROUND];
    for (int i = 0; i < count; i++) {
        self->entries[i].job = taken[i];
        ids[i] = taken[i]->id;
    }
    records_find_inputs_of(self->owner->store, ids, count, (store_listener){on_inputs_found, self});
}

/* --- Joining a line --- */

static void on_woken(void *context, json_t *rows, const failure *why)
{
    (void)rows;
    (void)why;
    start_round(context);
}

static void make_due(void *context)
{
    dependent *const job = context;
    line *const self = job->line;

    /* A job tells its watchers the newest first, but they should start in the order of their submission. */
    if (self->latest_due != NULL && job->id < self->latest_due->id) {
        TAILQ_INSERT_BEFORE(self->latest_due, job, link);
    } else {
        TAILQ_INSERT_TAIL(&self->due, job, link);
    }
    self->latest_due = job;

    /* The round starts from the loop, once all that fall due together are in the line. */
    if (!self->is_busy) {
        self->is_busy = true;
        store_ping(self->owner->store, (store_listener){on_woken, self});
    }
}

static line *line_of(dependents *self, user *who)
{
    line *found = NULL;
    SLIST_FOREACH (found, &self->lines, link) {
        if (found->who == who) {
            return found;
        }
    }
    found = must_allocate(sizeof *found);
    *found = (line){.owner = self->owner, .who = who};
    TAILQ_INIT(&found->due);
    SLIST_INSERT_HEAD(&self->lines, found, link);
    return found;
}

void dependents_admit(dependents *self, const job_row *row, const job_needs *needs)
{
    if (needs->is_known) {
        queue_release(self->owner->queue, row->id, needs);
        return;
    }
    dependent *const job = must_allocate(sizeof *job);
    *job = (dependent){.line = line_of(self, row->who),
                       .id = row->id,
                       .spec_id = row->parent != 0 ? row->parent : row->id,
                       .producer = {.on_end = make_due, .context = job}};
    job->line->dependents++;
    make_due(job);
}

void dependents_enqueue(dependents *self, const job_row *row, const job_needs *needs)
{
    queue_add(self->owner->queue, row);
    if (row->children == 0) {
        dependents_admit(self, row, needs);
    }
}

dependents *dependents_open(service *owner)
{
    dependents *const self = must_allocate(sizeof *self);
    self->owner = owner;
    return self;
}

/* Stopping the queue has made them all due. */
void dependents_close(dependents *self)
{
    while (!SLIST_EMPTY(&self->lines)) {
        line *const first = SLIST_FIRST(&self->lines);
        SLIST_REMOVE_HEAD(&self->lines, link);
        for (dependent *job = TAILQ_FIRST(&first->due), *next = NULL; job != NULL; job = next) {
            next = TAILQ_NEXT(job, link);
            free(job);
        }
        drop_kept(first);
        free(first);
    }
    free(self);
}
