#include "server/jobs/sweep_parent.h"

#include "protocol/base/json_text.h"
#include "server/jobs/sweep_results.h"
#include "server/store/records.h"

#include <inttypes.h>
#include <string.h>

enum {
    MAX_FAULTS = 3,
    MAX_CANCELS_IN_FLIGHT = 2 * STORE_BULK_ROWS /* on their way to the store */
};

static json_t *outcome_of(const job *parent)
{
    const sweep_children *const self = parent->children;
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
    } else if (!parent->table->runtime->stopping) {
        job_end_failed(parent, why);
    }
}

void sweep_parent_finish_if_complete(job *parent)
{
    if (sweep_children_ended(parent->children) == parent->children->count) {
        sweep_results_write(parent->table, parent->entry.id,
                            (sweep_results_listener){on_results_written, parent});
    }
}

/* Waiting children leave the scheduler at once, but their ends go to the store a page at a time. */
static void cancel_next_page(job *parent)
{
    sweep_children *const self = parent->children;
    while (self->being_cancelled < MAX_CANCELS_IN_FLIGHT &&
           self->next_to_cancel <= parent->entry.id + self->count) {
        job *const child = job_find(parent->table, self->next_to_cancel++);
        if (child != NULL) {
            self->being_cancelled++;
            job_cancel(child);
        }
    }
}

void sweep_parent_cancel(job *parent)
{
    if (parent->cancelling) {
        return;
    }
    parent->cancelling = true;
    sweep_children *const self = parent->children;
    self->next_to_cancel = parent->entry.id + 1;
    for (int64_t id = self->next_to_cancel; id <= parent->entry.id + self->count; id++) {
        job *const child = job_find(parent->table, id);
        if (child != NULL && child->phase == PHASE_WAITING) {
            scheduler_remove(&parent->table->scheduler, &child->entry);
            child->phase = PHASE_HELD;
        }
    }
    cancel_next_page(parent);
}

void sweep_parent_on_child_end(job *child)
{
    job *const parent = child->parent;
    sweep_children *const self = parent->children;
    const char *const error = json_string_at(json_object_get(child->outcome, "error"), "code");
    self->faults += error != NULL && strcmp(error, failure_name(FAIL_DEVICE_FAULT)) == 0;
    if (parent->cancelling) {
        self->being_cancelled -= child->entry.id < self->next_to_cancel;
        cancel_next_page(parent);
    } else if (self->faults >= MAX_FAULTS) {
        sweep_parent_cancel(parent);
    }
    sweep_parent_finish_if_complete(parent);
}
