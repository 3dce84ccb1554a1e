#include "server/executors/slurm/explain.h"

#include "server/executors/slurm/packing.h"
#include "server/jobs/wait_reason.h"

json_t *slurm_describe_job(const job *subject)
{
    const task *const holder = task_of(subject);
    const bool is_waiting = subject->state == JOB_QUEUED && holder->stage == SLURM_PENDING;
    return json_pack("{s:s?, s:O?, s:s?}", "id", holder->id[0] != '\0' ? holder->id : NULL, "node",
                     subject->state == JOB_RUNNING ? holder->node : NULL, "reason",
                     is_waiting ? holder->reason : NULL);
}

void slurm_annotate_row(const struct executor *base, const job *subject, json_t *row)
{
    const cluster *const self = (const cluster *)base;
    if (subject->phase == PHASE_ASSIGNED) {
        json_object_set_new(row, "slurm", slurm_describe_job(subject));
    }
    if (self->error.code != FAIL_NONE && subject->state == JOB_QUEUED) {
        json_object_set_new(
            row, "warnings",
            json_pack("[{s:s, s:s}]", "code", "waiting_for_slurm", "detail", self->error.detail));
    }
}

static json_t *explain_unsent(const cluster *self, const job *subject)
{
    if (self->error.code != FAIL_NONE) {
        return wait_reason("slurm", "Slurm takes no jobs now: %s", self->error.detail);
    }
    if (!packing_has_room(self, subject)) {
        return wait_reason("slurm",
                           "its user has %d tasks in Slurm, and slurm_max_tasks leaves no room for more",
                           (int)subject->entry.share->running);
    }
    return wait_reason("slurm", "it is about to be sent to Slurm");
}

static json_t *explain_sent(const job *subject)
{
    const task *const holder = task_of(subject);
    if (holder->id[0] == '\0' && holder->owner->error_text != NULL) {
        return wait_reason("slurm", "Slurm did not take it: %s", holder->owner->error_text);
    }
    if (holder->id[0] == '\0') {
        return wait_reason("slurm", "Slurm has yet to confirm that it has it");
    }
    if (holder->is_missing) {
        return wait_reason("slurm", "Slurm no longer lists it, so it will be sent again");
    }
    if (task_first_job(holder)->state == JOB_RUNNING) {
        return wait_reason("slurm", "other jobs are ahead of it in its Slurm task");
    }
    if (holder->stage == SLURM_PENDING) {
        return wait_reason("slurm", "it is pending in Slurm: %s",
                           holder->reason != NULL ? holder->reason : "no reason is given yet");
    }
    return wait_reason("slurm", "its task in Slurm is %s", holder->state);
}

json_t *slurm_explain_wait(const struct executor *base, const job *queued)
{
    const cluster *const self = (const cluster *)base;
    if (self->has_query_failed && self->error.code != FAIL_NONE) {
        return wait_reason("slurm", "Slurm does not answer: %s", self->error.detail);
    }
    return queued->phase == PHASE_ASSIGNED ? explain_sent(queued) : explain_unsent(self, queued);
}
