#include "server/executors/slurm/cluster.h"

#include "protocol/base/memory.h"
#include "server/base/log.h"
#include "server/store/slurm_jobs.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

static int compare_names(const void *one, const void *other)
{
    return strcmp(one, other); /* a submission begins with its name */
}

slurm_submission *cluster_find_submission(const cluster *self, const char *name)
{
    slurm_submission *const *const node = tfind(name, &self->by_name, compare_names);
    return node != NULL ? *node : NULL;
}

slurm_submission *cluster_add_submission(cluster *self, const char *name, share *fair_share)
{
    slurm_submission *const made = must_allocate(sizeof *made);
    snprintf(made->name, sizeof made->name, "%s", name);
    made->folder = must_format("%s/slurm/%s", self->jobs->folders->root, name);
    made->share = fair_share;
    TAILQ_INSERT_TAIL(&self->submissions, made, link);
    if (tsearch(made, &self->by_name, compare_names) == NULL) {
        abort(); /* out of memory */
    }
    return made;
}

task *slurm_submission_task(const slurm_submission *self, long index)
{
    return self != NULL && index >= 0 && index < self->task_count ? self->tasks[index] : NULL;
}

static task *task_at(slurm_submission *self, int index)
{
    for (; self->task_count <= index; self->task_count++) {
        self->tasks = must_grow(self->tasks, (size_t)self->task_count, sizeof(task *));
        self->tasks[self->task_count] = NULL;
    }
    if (self->tasks[index] == NULL) {
        self->tasks[index] = must_allocate(sizeof(task));
        *self->tasks[index] = (task){.owner = self, .index = index};
        self->tasks_left++;
        self->share->running++;
    }
    return self->tasks[index];
}

task *task_of(const job *assigned)
{
    return assigned->assigned_to;
}

job *task_first_job(const task *self)
{
    return self->first < self->count ? self->jobs[self->first] : NULL;
}

void task_remove_job(job *leaving)
{
    task *const holder = task_of(leaving);
    holder->jobs[leaving->slot] = NULL;
    while (holder->first < holder->count && holder->jobs[holder->first] == NULL) {
        holder->first++;
        holder->reported_attempt = 0;
    }
}

void slurm_submission_add_job(slurm_submission *self, int task_index, job *added)
{
    task *const holder = task_at(self, task_index);
    scheduler_remove(&added->table->scheduler, &added->entry);
    added->phase = PHASE_ASSIGNED;
    added->assigned_to = holder;
    added->slot = holder->count;
    holder->jobs = must_grow(holder->jobs, (size_t)holder->count, sizeof(job *));
    holder->jobs[holder->count++] = added;
}

/* Returns whether it was the submission's last. */
static bool free_task(cluster *self, task *finished)
{
    slurm_submission *const owner = finished->owner;
    owner->tasks[finished->index] = NULL;
    owner->share->running--;
    free(finished->jobs);
    free(finished->reason);
    json_decref(finished->node);
    free(finished);
    if (--owner->tasks_left > 0) {
        return false;
    }
    TAILQ_REMOVE(&self->submissions, owner, link);
    tdelete(owner, &self->by_name, compare_names);
    free(owner->tasks);
    free(owner->folder);
    free(owner->cluster_name);
    free(owner->error_text);
    free(owner);
    return true;
}

void cluster_discard_folder(cluster *self, const char *name)
{
    slurm_jobs_discard(self->jobs->store, name);
    cleanup_empty_trash(self->jobs->cleanup);
}

void task_retire(cluster *self, task *finished)
{
    char *const name = must_copy(finished->owner->name);
    if (free_task(self, finished)) {
        cluster_discard_folder(self, name);
    }
    free(name);
}

void cluster_free_submissions(cluster *self)
{
    task *next = NULL;
    for (task *one = task_next(self, NULL); one != NULL; one = next) {
        next = task_next(self, one);
        free_task(self, one);
    }
}

task *task_next(const cluster *self, const task *previous)
{
    const slurm_submission *holder = previous != NULL ? previous->owner : TAILQ_FIRST(&self->submissions);
    for (int index = previous != NULL ? previous->index + 1 : 0; holder != NULL; index = 0) {
        for (; index < holder->task_count; index++) {
            if (holder->tasks[index] != NULL) {
                return holder->tasks[index];
            }
        }
        holder = TAILQ_NEXT(holder, link);
    }
    return NULL;
}

void cluster_set_error(cluster *self, const char *error_text)
{
    if (error_text != NULL && self->error.code == FAIL_NONE) {
        log_line("jobs wait for Slurm: %s", error_text);
    } else if (error_text == NULL && self->error.code != FAIL_NONE) {
        log_line("Slurm answers again");
    }
    self->error = (failure){0};
    if (error_text != NULL) {
        fail(&self->error, FAIL_UNAVAILABLE, NULL, "%s", error_text);
    }
}
