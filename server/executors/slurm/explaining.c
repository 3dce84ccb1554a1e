/* What a job's document says of Slurm. */
#include "server/executors/slurm/submission.h"

json_t *explaining_whereabouts(const job *subject)
{
    const task *const holder = subject->task;
    const bool is_waiting = subject->state == JOB_QUEUED && holder->stage == SLURM_PENDING;
    return json_pack("{s:s?, s:O?, s:s?}", "id", holder->id[0] != '\0' ? holder->id : NULL, "node",
                     subject->state == JOB_RUNNING ? subject->node : NULL, "reason",
                     is_waiting ? holder->reason : NULL);
}

void cluster_explain(const cluster *self, const job *subject, json_t *row)
{
    if (subject->phase == SUBMITTED) {
        json_object_set_new(row, "slurm", explaining_whereabouts(subject));
    }
    if (self->trouble.code != FAIL_NONE && subject->state == JOB_QUEUED) {
        json_object_set_new(
            row, "warnings",
            json_pack("[{s:s, s:s}]", "code", "waiting_for_slurm", "detail", self->trouble.detail));
    }
}

static json_t *explain_unsent(const cluster *self, const job *subject)
{
    if (self->trouble.code != FAIL_NONE) {
        return json_sprintf("Slurm takes no jobs now: %s", self->trouble.detail);
    }
    if (!packing_has_room(self, subject)) {
        return json_sprintf("its user has %d tasks in Slurm, and slurm_max_tasks leaves no room for more",
                            (int)subject->place.owner->running);
    }
    return json_string("it is about to be sent to Slurm");
}

static json_t *explain_sent(const job *subject)
{
    const task *const holder = subject->task;
    if (holder->id[0] == '\0' && holder->owner->complaint != NULL) {
        return json_sprintf("Slurm did not take it: %s", holder->owner->complaint);
    }
    if (holder->id[0] == '\0') {
        return json_string("Slurm has yet to confirm that it has it");
    }
    if (holder->is_missing) {
        return json_string("Slurm no longer lists it, so it will be sent again");
    }
    if (holder->jobs[holder->first]->state == JOB_RUNNING) {
        return json_string("other jobs are ahead of it in its Slurm task");
    }
    if (holder->stage == SLURM_PENDING) {
        return json_sprintf("it is pending in Slurm: %s",
                            holder->reason != NULL ? holder->reason : "no reason is given yet");
    }
    return json_sprintf("its task in Slurm is %s", holder->state);
}

json_t *cluster_explain_wait(const cluster *self, const job *subject)
{
    if (self->has_query_failed && self->trouble.code != FAIL_NONE) {
        return json_sprintf("Slurm does not answer: %s", self->trouble.detail);
    }
    return subject->phase == SUBMITTED ? explain_sent(subject) : explain_unsent(self, subject);
}
