/* A sweep's parent, which runs nothing: it counts its children's ends, cancels them, and ends after them. */
#include "protocol/base/clock.h"
#include "protocol/base/json_text.h"
#include "protocol/base/memory.h"
#include "server/executors/slurm/cluster.h"
#include "server/jobs/job.h"
#include "server/jobs/results.h"
#include "server/store/records.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_FAULTS = 3,
    CANCELS_AT_A_TIME = 2 * STORE_BULK_ROWS /* on their way to the store */
};

static const double TELL_SECONDS = 0.1;

typedef struct family {
    int64_t count;
    int64_t ended[JOB_STATES];
    int faults;
    int64_t next_to_cancel; /* an id */
    int being_cancelled;
    double told_at; /* its progress, by clock_seconds */
} family;

static int64_t count_ended(const family *self)
{
    return self->ended[JOB_DONE] + self->ended[JOB_FAILED] + self->ended[JOB_CANCELLED];
}

static json_t *outcome_of(const job *parent)
{
    const family *const self = parent->children;
    failure why;
    if (self->faults >= MAX_FAULTS) {
        fail(&why, FAIL_DEVICE_FAULT, NULL,
             "the device failed under %d of its children, so the rest were cancelled", self->faults);
    } else if (self->ended[JOB_DONE] == self->count) {
        return json_pack("{s:s}", "state", JOB_STATE_NAMES[JOB_DONE]);
    } else if (parent->cancelling || self->ended[JOB_FAILED] == 0) {
        return job_outcome_cancelled();
    } else {
        fail(&why, FAIL_DEPENDENCY, NULL,
             "%" PRId64 " of its %" PRId64 " children failed; results.csv says which",
             self->ended[JOB_FAILED], self->count);
    }
    return job_outcome_failed(&why);
}

static void on_results_written(void *context, json_t *summary, const failure *why)
{
    job *const parent = context;
    parent->attempts = 1;
    parent->progress = (double)parent->children->ended[JOB_DONE] / (double)parent->children->count;
    if (summary != NULL) {
        json_t *const outcome = outcome_of(parent);
        json_object_update(outcome, summary);
        job_end(parent, outcome);
    } else if (!parent->owner->owner->stopping) {
        job_end_failed(parent, why);
    }
}

static void end_if_over(job *parent)
{
    if (count_ended(parent->children) == parent->children->count) {
        results_write(parent->owner->owner, parent->place.id, (results_listener){on_results_written, parent});
    }
}

/* The children that wait leave the scheduler at once, but the store is told of them a page at a time. */
static void cancel_more(job *parent)
{
    family *const self = parent->children;
    while (self->being_cancelled < CANCELS_AT_A_TIME &&
           self->next_to_cancel <= parent->place.id + self->count) {
        job *const child = job_find(parent->owner, self->next_to_cancel++);
        if (child != NULL) {
            self->being_cancelled++;
            job_cancel(child);
        }
    }
}

void family_cancel(job *parent)
{
    family *const self = parent->children;
    self->next_to_cancel = parent->place.id + 1;
    for (int64_t id = self->next_to_cancel; id <= parent->place.id + self->count; id++) {
        job *const child = job_find(parent->owner, id);
        if (child != NULL && child->phase == WAITING) {
            scheduler_remove(&parent->owner->waiting, &child->place);
            child->phase = HELD;
        }
    }
    cancel_more(parent);
}

void family_open(job *parent, const job_row *row)
{
    parent->phase = PARENT;
    parent->children = must_allocate(sizeof *parent->children);
    *parent->children = (family){.count = row->children, .faults = row->faults};
    memcpy(parent->children->ended, row->ended, sizeof row->ended);
    end_if_over(parent);
}

void family_free(job *parent)
{
    free(parent->children);
}

void family_note_start(job *child)
{
    job *const parent = child->parent;
    if (parent->state == JOB_QUEUED) {
        parent->attempts = 1;
        job_set_state(parent, JOB_RUNNING, NULL);
        records_start_sweep(parent->owner->owner->store, parent->place.id);
    }
}

void family_note_progress(job *child)
{
    family *const self = child->parent->children;
    const double now = clock_seconds();
    if (now - self->told_at >= TELL_SECONDS) {
        self->told_at = now;
        const job_event event = job_event_of(child->parent);
        monitor_publish_progress(&child->owner->owner->monitor, &event);
    }
}

void family_note_end(job *child)
{
    job *const parent = child->parent;
    family *const self = parent->children;
    const char *const error = json_string_at(json_object_get(child->outcome, "error"), "code");
    self->ended[child->state]++;
    family_note_progress(child);
    self->faults += error != NULL && strcmp(error, failure_name(FAIL_DEVICE_FAULT)) == 0;
    if (parent->cancelling) {
        self->being_cancelled -= child->place.id < self->next_to_cancel;
        cancel_more(parent);
    } else if (self->faults >= MAX_FAULTS) {
        job_cancel(parent);
    }
    end_if_over(parent);
}

int64_t family_size(const job *parent)
{
    return parent->children->count;
}

double family_progress(const job *parent)
{
    double sum = (double)count_ended(parent->children);
    if (parent->owner->cluster != NULL) {
        sum += cluster_progress_of(parent->owner->cluster, parent);
    }
    int cursor = 0;
    for (const job *running = NULL; (running = running_next(parent->owner, &cursor)) != NULL;) {
        sum += running->parent == parent ? running->progress : 0;
    }
    return sum / (double)parent->children->count;
}
