#include "server/executors/slurm/executor.h"

#include "protocol/base/files.h"
#include "protocol/base/memory.h"
#include "protocol/wire/task.h"
#include "server/executors/slurm/explain.h"
#include "server/executors/slurm/packing.h"
#include "server/executors/slurm/sbatch.h"
#include "server/executors/slurm/scan.h"
#include "server/executors/slurm/scancel.h"
#include "server/executors/slurm/squeue.h"
#include "server/jobs/device_status.h"
#include "server/store/slurm_jobs.h"

#include <dirent.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const double MIN_TICK_SECONDS = 0.01;
static const double MAX_TICK_SECONDS = 0.2;

static void on_tick(uv_timer_t *timer)
{
    cluster *const self = timer->data;
    sbatch_submit_next(self);
    scancel_flush(self);
    squeue_poll_if_due(self);
    scan_start(self);
}

static void tick_now(cluster *self)
{
    const double seconds = fmin(fmax(self->settings->slurm_poll / 2, MIN_TICK_SECONDS), MAX_TICK_SECONDS);
    uv_timer_start(&self->tick, on_tick, 0, (uint64_t)(1000 * seconds));
}

/* --- Its lifetime --- */

static bool adopt(executor *base, job *found, const char *name, int task_index, failure *why)
{
    (void)why;
    cluster *const self = (cluster *)base;
    slurm_submission *holder = cluster_find_submission(self, name);
    if (holder == NULL) {
        holder = cluster_add_submission(self, name, found->entry.share);
        holder->is_written = true;
        holder->request.minutes = INT_MAX; /* unknown, so a refusal says nothing of the limit */
    }
    slurm_submission_add_job(holder, task_index, found);
    task_of(found)->has_begun = true; /* it may have, so its folder must be scanned */

    /* A worker skips a job that has a cancel file, and writes no report for it. */
    char *const cancel_file = task_path(holder->folder, TASK_CANCEL, found->entry.id);
    found->cancelling = access(cancel_file, F_OK) == 0;
    task_of(found)->has_cancels |= found->cancelling;
    free(cancel_file);
    return true;
}

/* A crash may have come between the end of a submission's last job and the removal of its folder. */
static void discard_leftovers(cluster *self)
{
    char *const path = folders_path(self->jobs->folders, "slurm");
    DIR *const folder = opendir(path);
    free(path);
    if (folder == NULL) {
        return;
    }
    for (const struct dirent *entry = readdir(folder); entry != NULL; entry = readdir(folder)) {
        if (strncmp(entry->d_name, "gpusim-", strlen("gpusim-")) == 0 &&
            cluster_find_submission(self, entry->d_name) == NULL) {
            cluster_discard_folder(self, entry->d_name);
        }
    }
    closedir(folder);
}

static void start(executor *base)
{
    discard_leftovers((cluster *)base);
    tick_now((cluster *)base);
}

/* Its jobs go on in Slurm. */
static void stop(executor *base)
{
    cluster *const self = (cluster *)base;
    self->is_stopped = true;
    uv_timer_stop(&self->tick);
    command_abandon(self->sbatch);
    command_abandon(self->squeue);
    command_abandon(self->scancel);
}

static void close_executor(executor *base)
{
    cluster *const self = (cluster *)base;
    cluster_free_submissions(self);
    json_decref(self->to_cancel);
    free(self->script);
    free(self->markers);
    close_and_free(&self->tick);
}

/* --- Running jobs --- */

static backend choose_backend(const executor *base, const job *waiting)
{
    return waiting->requested_backend != BACKEND_AUTO ? waiting->requested_backend
                                                      : ((const cluster *)base)->default_backend;
}

/* Submits from the timer, so that all of a sweep's children are in the scheduler by then. */
static void dispatch(executor *base)
{
    cluster *const self = (cluster *)base;
    if (uv_is_active((uv_handle_t *)&self->tick) && self->submitting == NULL && self->sbatch == NULL &&
        packing_choose(self) != NULL) {
        tick_now(self);
    }
}

/* Jobs in Slurm outlive the daemon, so a pause only holds back new submissions. */
static void park_all(executor *base)
{
    (void)base;
}

static bool has_jobs_to_park(const executor *base)
{
    (void)base;
    return false;
}

/* The next scan writes its cancel file. */
static void cancel(executor *base, job *assigned)
{
    (void)base;
    task_of(assigned)->has_cancels = true;
}

static void release(executor *base, job *assigned, json_t *outcome)
{
    (void)base;
    json_t *const description = slurm_describe_job(assigned);
    json_object_set_new(description, "reason", json_null());
    json_object_set_new(outcome, "slurm", description);
    task_remove_job(assigned);
}

static void requeue(executor *base, job *assigned, bool was_running)
{
    store *const records = ((cluster *)base)->jobs->store;
    task_remove_job(assigned);
    if (was_running) {
        slurm_jobs_note_waiting(records, assigned->entry.id);
    }
    slurm_jobs_release(records, assigned->entry.id, assigned->earlier_seconds);
}

/* --- Reporting --- */

static double sum_progress(const executor *base, const job *parent)
{
    const cluster *const self = (const cluster *)base;
    double sum = 0;
    for (const task *one = task_next(self, NULL); one != NULL; one = task_next(self, one)) {
        const job *const first = task_first_job(one);
        sum += first != NULL && first->parent == parent ? first->progress : 0;
    }
    return sum;
}

/* The nodes' memory is not known here: Slurm refuses what cannot fit. */
static void get_capacity(const executor *base, capacity *offered)
{
    offered->default_backend = ((const cluster *)base)->default_backend;
}

static const failure *error_of(const cluster *self)
{
    static const failure STOPPING = {.code = FAIL_UNAVAILABLE, .detail = "the daemon is stopping"};
    return self->is_stopped ? &STOPPING : &self->error;
}

static bool is_healthy(const executor *base, failure *why)
{
    const failure *const error = error_of((const cluster *)base);
    return error->code == FAIL_NONE || fail(why, FAIL_UNAVAILABLE, NULL, "Slurm is down: %s", error->detail);
}

/* One device stands for the whole cluster. */
static json_t *describe_devices(const executor *base)
{
    const cluster *const self = (const cluster *)base;
    device_load load = {.type = self->default_backend, .streams = (int)self->settings->slurm_max_tasks};
    for (const task *one = task_next(self, NULL); one != NULL; one = task_next(self, one)) {
        const job *const first = task_first_job(one);
        load.busy += first != NULL && first->state == JOB_RUNNING;
    }
    const failure *const error = error_of(self);
    const device_status status = {.name = "Slurm",
                                  .load = &load,
                                  .state = error->code == FAIL_NONE ? "ready" : "down",
                                  .is_healthy = error->code == FAIL_NONE,
                                  .error = error};
    return json_pack("[o]", device_status_to_json(&status));
}

static const char *missing_gpu(const executor *base)
{
    const cluster *const self = (const cluster *)base;
    return self->default_backend == BACKEND_CPU ? "the daemon was started with --backend cpu" : NULL;
}

static const executor_ops SLURM_OPS = {
    .has_streams = false,
    .adopt = adopt,
    .start = start,
    .stop = stop,
    .close = close_executor,
    .choose_backend = choose_backend,
    .dispatch = dispatch,
    .park_all = park_all,
    .has_jobs_to_park = has_jobs_to_park,
    .cancel = cancel,
    .release = release,
    .requeue = requeue,
    .explain_wait = slurm_explain_wait,
    .annotate_row = slurm_annotate_row,
    .sum_progress = sum_progress,
    .get_capacity = get_capacity,
    .describe_devices = describe_devices,
    .is_healthy = is_healthy,
    .missing_gpu = missing_gpu,
};

executor *slurm_executor_open(job_table *jobs, failure *why)
{
    const settings *const chosen = &jobs->runtime->settings;
    cluster *const self = must_allocate(sizeof *self);
    *self = (cluster){.base.ops = &SLURM_OPS,
                      .jobs = jobs,
                      .settings = chosen,
                      .default_backend = chosen->backend == BACKEND_CPU ? BACKEND_CPU : BACKEND_CUDA,
                      .script = folders_path(jobs->folders, "slurm/run.sh"),
                      .markers = folders_path(jobs->folders, "slurm/begun"),
                      .tick.data = self,
                      .array_backoff_limit = INT_MAX,
                      .limit_read_at = -INFINITY,
                      .polled_at = -INFINITY,
                      .to_cancel = json_object()};
    TAILQ_INIT(&self->submissions);
    uv_timer_init(&jobs->runtime->loop, &self->tick);
    if (strpbrk(jobs->folders->root, "%\\") != NULL) {
        fail(why, FAIL_INVALID, NULL, "Slurm would rewrite the %% or \\ in the state directory's path");
    } else if (slurm_validate_options(chosen, why) && folder_create(self->markers, why) &&
               file_write(self->script, SLURM_SCRIPT, why)) {
        return &self->base;
    }
    close_executor(&self->base);
    return NULL;
}
