/* The cluster's bookkeeping, and the timer that drives its parts. */
#include "protocol/base/clock.h"
#include "protocol/base/files.h"
#include "protocol/base/memory.h"
#include "protocol/wire/task.h"
#include "server/base/log.h"
#include "server/executors/slurm/submission.h"
#include "server/jobs/cleanup.h"
#include "server/store/submissions.h"

#include <dirent.h>
#include <limits.h>
#include <math.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const double MIN_TICK_SECONDS = 0.01;
static const double MAX_TICK_SECONDS = 0.2;

static int compare_names(const void *one, const void *other)
{
    return strcmp(one, other); /* a submission begins with its name */
}

submission *submission_named(const cluster *self, const char *name)
{
    submission *const *const node = tfind(name, &self->by_name, compare_names);
    return node != NULL ? *node : NULL;
}

submission *submission_create(cluster *self, const char *name, share *claimant)
{
    submission *const made = must_allocate(sizeof *made);
    snprintf(made->name, sizeof made->name, "%s", name);
    made->folder = must_format("%s/slurm/%s", self->owner->folders.root, name);
    made->claimant = claimant;
    TAILQ_INSERT_TAIL(&self->submissions, made, link);
    if (tsearch(made, &self->by_name, compare_names) == NULL) {
        abort(); /* out of memory */
    }
    return made;
}

task *submission_task(const submission *self, long index)
{
    return self != NULL && index >= 0 && index < self->task_room ? self->tasks[index] : NULL;
}

static task *task_at(submission *self, int index)
{
    for (; self->task_room <= index; self->task_room++) {
        self->tasks = must_grow(self->tasks, (size_t)self->task_room, sizeof(task *));
        self->tasks[self->task_room] = NULL;
    }
    if (self->tasks[index] == NULL) {
        self->tasks[index] = must_allocate(sizeof(task));
        *self->tasks[index] = (task){.owner = self, .index = index};
        self->tasks_left++;
        self->claimant->running++;
    }
    return self->tasks[index];
}

void submission_add_job(submission *self, int task_index, job *added)
{
    task *const holder = task_at(self, task_index);
    holder->jobs = must_grow(holder->jobs, (size_t)holder->count, sizeof(job *));
    holder->jobs[holder->count++] = added;
    added->phase = SUBMITTED;
    added->task = holder;
    added->reported_attempt = 0;
}

/* Returns whether it was the submission's last. */
static bool free_task(cluster *self, task *finished)
{
    submission *const owner = finished->owner;
    owner->tasks[finished->index] = NULL;
    owner->claimant->running--;
    free(finished->jobs);
    free(finished->reason);
    free(finished);
    if (--owner->tasks_left > 0) {
        return false;
    }
    TAILQ_REMOVE(&self->submissions, owner, link);
    tdelete(owner, &self->by_name, compare_names);
    free(owner->tasks);
    free(owner->folder);
    free(owner->cluster_name);
    free(owner->complaint);
    free(owner);
    return true;
}

static void discard_folder(cluster *self, const char *name)
{
    submissions_discard(self->owner->store, name);
    cleanup_empty_trash(self->owner->cleanup);
}

void task_retire(cluster *self, task *finished)
{
    char *const name = must_copy(finished->owner->name);
    if (free_task(self, finished)) {
        discard_folder(self, name);
    }
    free(name);
}

task *task_next(const cluster *self, const task *previous)
{
    const submission *holder = previous != NULL ? previous->owner : TAILQ_FIRST(&self->submissions);
    for (int index = previous != NULL ? previous->index + 1 : 0; holder != NULL; index = 0) {
        for (; index < holder->task_room; index++) {
            if (holder->tasks[index] != NULL) {
                return holder->tasks[index];
            }
        }
        holder = TAILQ_NEXT(holder, link);
    }
    return NULL;
}

void cluster_note_trouble(cluster *self, const char *complaint)
{
    if (complaint != NULL && self->trouble.code == FAIL_NONE) {
        log_line("jobs wait for Slurm: %s", complaint);
    } else if (complaint == NULL && self->trouble.code != FAIL_NONE) {
        log_line("Slurm answers again");
    }
    self->trouble = (failure){0};
    if (complaint != NULL) {
        fail(&self->trouble, FAIL_UNAVAILABLE, NULL, "%s", complaint);
    }
}

static void on_tick(uv_timer_t *timer)
{
    cluster *const self = timer->data;
    int running = 0;
    for (const task *one = task_next(self, NULL); one != NULL; one = task_next(self, one)) {
        running += one->first < one->count && one->jobs[one->first]->state == JOB_RUNNING;
    }
    fleet_note_cluster(self->owner->fleet, &self->trouble, running);
    sending_start(self);
    cancelling_start(self);
    polling_start(self);
    looking_start(self);
}

static void tick_now(cluster *self)
{
    const double seconds =
        fmin(fmax(self->owner->settings.slurm_poll / 2, MIN_TICK_SECONDS), MAX_TICK_SECONDS);
    uv_timer_start(&self->tick, on_tick, 0, (uint64_t)(1000 * seconds));
}

void cluster_dispatch(cluster *self)
{
    /* From the loop, so that all of a sweep's children are in the line by then. */
    if (uv_is_active((uv_handle_t *)&self->tick) && self->sending == NULL && self->sender == NULL &&
        packing_choose(self) != NULL) {
        tick_now(self);
    }
}

cluster *cluster_open(queue *jobs, failure *why)
{
    cluster *const self = must_allocate(sizeof *self);
    service *const owner = jobs->owner;
    *self = (cluster){.jobs = jobs,
                      .owner = owner,
                      .script = folders_path(&owner->folders, "slurm/run.sh"),
                      .marks = folders_path(&owner->folders, "slurm/begun"),
                      .tick.data = self,
                      .array_trial = INT_MAX,
                      .limit_read_at = -INFINITY,
                      .polled_at = -INFINITY,
                      .unwanted = json_object()};
    TAILQ_INIT(&self->submissions);
    uv_timer_init(&owner->loop, &self->tick);
    if (strpbrk(owner->folders.root, "%\\") != NULL) {
        fail(why, FAIL_INVALID, NULL, "Slurm would rewrite the %% or \\ in the state directory's path");
    } else if (slurm_validate_options(&owner->settings, why) && folder_create(self->marks, why) &&
               file_write(self->script, SLURM_SCRIPT, why)) {
        return self;
    }
    cluster_close(self);
    return NULL;
}

void cluster_adopt(cluster *self, job *found, const char *name, int task_index)
{
    submission *holder = submission_named(self, name);
    if (holder == NULL) {
        holder = submission_create(self, name, found->place.owner);
        holder->is_written = true;
        holder->request.minutes = INT_MAX; /* unknown, so a refusal says nothing of the limit */
    }
    scheduler_remove(&self->jobs->waiting, &found->place);
    submission_add_job(holder, task_index, found);
    found->task->has_begun = true; /* for all that is known */

    /* Its worker will pass it over without a report. */
    char *const cancel = task_path(holder->folder, TASK_CANCEL, found->place.id);
    found->cancelling = access(cancel, F_OK) == 0;
    found->task->has_cancels |= found->cancelling;
    free(cancel);
}

/* A crash may have come between the end of a submission's last job and the removal of its folder. */
static void discard_leftovers(cluster *self)
{
    char *const path = folders_path(&self->owner->folders, "slurm");
    DIR *const folder = opendir(path);
    free(path);
    if (folder == NULL) {
        return;
    }
    for (const struct dirent *entry = readdir(folder); entry != NULL; entry = readdir(folder)) {
        if (strncmp(entry->d_name, "gpusim-", strlen("gpusim-")) == 0 &&
            submission_named(self, entry->d_name) == NULL) {
            discard_folder(self, entry->d_name);
        }
    }
    closedir(folder);
}

void cluster_start(cluster *self)
{
    discard_leftovers(self);
    tick_now(self);
}

void cluster_stop(cluster *self)
{
    self->is_stopped = true;
    uv_timer_stop(&self->tick);
    command_abandon(self->sender);
    command_abandon(self->poller);
    command_abandon(self->canceller);
}

void cluster_close(cluster *self)
{
    while (!TAILQ_EMPTY(&self->submissions)) {
        free_task(self, task_next(self, NULL));
    }
    json_decref(self->unwanted);
    free(self->script);
    free(self->marks);
    close_and_free(&self->tick);
}

void cluster_cancel(job *unwanted)
{
    unwanted->task->has_cancels = true;
}

double cluster_progress_of(const cluster *self, const job *parent)
{
    double sum = 0;
    for (const task *one = task_next(self, NULL); one != NULL; one = task_next(self, one)) {
        const job *const current = one->first < one->count ? one->jobs[one->first] : NULL;
        sum += current != NULL && current->parent == parent ? current->progress : 0;
    }
    return sum;
}
