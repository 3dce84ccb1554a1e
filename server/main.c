/* gpusimd: starting the parts of server/service.h in order, and stopping them in reverse. */
#include "protocol/base/clock.h"
#include "protocol/base/json_text.h"
#include "protocol/base/memory.h"
#include "server/api/systemd.h"
#include "server/base/log.h"
#include "server/executors/local/fleet.h"
#include "server/http/doors.h"
#include "server/http/memory.h"
#include "server/jobs/cleanup.h"
#include "server/jobs/dependents.h"
#include "server/jobs/queue.h"
#include "server/preflight.h"
#include "server/store/accounts.h"
#include "server/store/records.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    EXIT_BAD_SETTING = 2, /* after which systemd does not try again */
    STOP_SECONDS = 4
};

static const double PARKING_SECONDS = 3; /* of those, for running jobs to be saved */
static const int STOP_SIGNALS[] = {SIGTERM, SIGINT};

/* All that was acknowledged is on the disk, so a stop that takes too long can simply be cut short. */
static void leave_at_once(int signal_number)
{
    (void)signal_number;
    _exit(EXIT_SUCCESS);
}

static void on_stop_signal(uv_signal_t *handle, int signal_number)
{
    (void)signal_number;
    service *const self = handle->data;
    if (!atomic_exchange(&self->stopping, true)) {
        log_line("stopping");
        signal(SIGALRM, leave_at_once);
        alarm(STOP_SECONDS);
    }
}

static bool recover_job(service *self, const json_t *row, failure *why)
{
    const job_row found = {
        .id = json_integer_at(row, "id"),
        .who = users_find(&self->users, json_string_at(row, "user")),
        .kind = kind_named(json_string_at(row, "kind")),
        .attempts = (int)json_integer_at(row, "attempts"),
        .run_seconds = json_number_at(row, "run_s"),
        .progress = json_number_at(row, "progress"),
        .parent = json_integer_at(row, "parent"),
        .children = json_integer_at(row, "children"),
        .ended = {[JOB_DONE] = json_integer_at(row, "children_done"),
                  [JOB_FAILED] = json_integer_at(row, "children_failed"),
                  [JOB_CANCELLED] = json_integer_at(row, "children_cancelled")},
        .faults = (int)json_integer_at(row, "faults"),
    };
    const job_needs needs = needs_from_json(json_object_get(row, "needs"));
    dependents_enqueue(self->dependents, &found, &needs);
    const char *const submission = json_string_at(row, "submission");
    return submission == NULL ||
           queue_find_in_slurm(self->queue, found.id, submission, (int)json_integer_at(row, "task"), why);
}

static bool recover_jobs(service *self, failure *why)
{
    json_t *rows = records_reopen(self->store, why);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *const row = json_array_get(rows, i);
        const job_state state = job_state_named(json_string_at(row, "state"));
        queue_counts(self->queue)[state] = state != JOB_QUEUED ? json_integer_at(row, "count") : 0;
    }
    for (int64_t last_id = 0; json_array_size(rows) > 0;) {
        json_decref(rows);
        rows = records_queued_after(self->store, last_id, why);
        for (size_t i = 0; i < json_array_size(rows); i++) {
            const json_t *const row = json_array_get(rows, i);
            last_id = json_integer_at(row, "id");
            if (!recover_job(self, row, why)) {
                json_decref(rows);
                return false;
            }
        }
    }
    json_decref(rows);
    return rows != NULL;
}

static void settle(service *self, const doors *ways_in)
{
    while (store_is_busy(self->store) || self->offloaded > 0 || doors_are_busy(ways_in)) {
        uv_run(&self->loop, UV_RUN_ONCE);
    }
}

/* A job that is not saved in time goes on from its last checkpoint instead. */
static void park_jobs(service *self)
{
    const double give_up_at = clock_seconds() + PARKING_SECONDS;
    queue_set_paused(self->queue, true);
    while (queue_is_running_any(self->queue) && clock_seconds() < give_up_at) {
        uv_run(&self->loop, UV_RUN_ONCE);
    }
}

/* Runs jobs and serves requests until a signal. */
static bool serve(service *self, doors *ways_in, failure *why)
{
    request_memory_open(self);
    const bool is_paused = accounts_is_paused(self->store);
    log_line("version " GPUSIM_VERSION " keeps its state in %s", self->folders.root);
    if (is_paused) {
        log_line("the daemon is still paused; gpusimctl resume ends that");
    }

    /* Nothing starts until every job is known, so that a sweep is whole and priorities hold. */
    self->queue = queue_open(self);
    self->dependents = dependents_open(self);
    self->cleanup = cleanup_open(self);
    const bool is_open =
        (self->settings.executor != EXECUTOR_SLURM || queue_open_cluster(self->queue, why)) &&
        recover_jobs(self, why) && doors_open(ways_in, why);
    systemd_link *manager = NULL;
    if (is_open) {
        queue_start(self->queue, is_paused);
        cleanup_start(self->cleanup);
        manager = systemd_open(&self->runtime, self->store, self->queue);
        while (!self->stopping) {
            uv_run(&self->loop, UV_RUN_ONCE);
        }
        systemd_stop(manager);
    }

    self->stopping = true;
    park_jobs(self);
    fleet_stop(self->fleet);
    queue_stop(self->queue);
    monitor_stop(&self->monitor);
    request_memory_stop(self);
    settle(self, ways_in);
    doors_close(ways_in);
    settle(self, ways_in);
    if (manager != NULL) {
        systemd_close(manager);
    }
    cleanup_close(self->cleanup);
    dependents_close(self->dependents);
    queue_close(self->queue);
    return is_open;
}

static bool open_and_serve(service *self, doors *ways_in, failure *why)
{
    char *const database = folders_path(&self->folders, "jobs.db");
    self->store = store_open(&self->loop, database, why);
    free(database);
    if (self->store == NULL) {
        return false;
    }
    self->fleet = fleet_open(self, why);
    const bool served = self->fleet != NULL ? serve(self, ways_in, why) : self->stopping;
    if (self->fleet != NULL) {
        fleet_close(self->fleet);
    }
    store_close(self->store);
    return served;
}

static bool run(service *self, failure *why)
{
    const int status = uv_loop_init(&self->loop);
    if (status != 0) {
        return fail(why, FAIL_UNAVAILABLE, NULL, "cannot start the event loop: %s", uv_strerror(status));
    }
    uv_signal_t signals[COUNT_OF(STOP_SIGNALS)];
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        signals[i].data = self;
        uv_signal_init(&self->loop, &signals[i]);
        uv_signal_start(&signals[i], on_stop_signal, STOP_SIGNALS[i]);
    }

    doors ways_in = {0};
    const bool served = folders_open(&self->folders, self->settings.state_dir, why) &&
                        doors_bind(&ways_in, self, why) && open_and_serve(self, &ways_in, why);
    doors_close(&ways_in);

    /* This lasts until the workers are gone, and the lock a little longer, so that none outlives it. */
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        uv_close((uv_handle_t *)&signals[i], NULL);
        signal(STOP_SIGNALS[i], SIG_IGN);
    }
    uv_run(&self->loop, UV_RUN_DEFAULT);
    folders_close(&self->folders);
    return uv_loop_close(&self->loop) == 0 ? served
                                           : fail(why, FAIL_UNAVAILABLE, NULL, "a handle is still open");
}

int main(int argc, char **argv)
{
    memory_take_over_json();
    setenv("UV_THREADPOOL_SIZE", "16", false); /* so that a few slow files hold up nobody else */
    if (getenv("OMP_WAIT_POLICY") == NULL) {
        /* Or on busy cores, a worker's threads spin in each other's way. */
        setenv("GOMP_SPINCOUNT", "2000", false);
    }
    umask(S_IRWXG | S_IRWXO);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);

    service self = {.identities = json_object(), .started_at = clock_seconds()};
    failure why;
    int status = EXIT_SUCCESS;
    if (!settings_read(&self.settings, argc, argv, &why)) {
        log_line("%s (see --help)", why.detail);
        status = EXIT_BAD_SETTING;
    } else if (self.settings.wants_help) {
        settings_print_help(stdout);
    } else if (self.settings.wants_version) {
        puts("gpusimd " GPUSIM_VERSION);
    } else if (!preflight_validate(&self.settings, &why) || !run(&self, &why)) {
        log_line("%s", why.detail);
        status = why.code == FAIL_INVALID ? EXIT_BAD_SETTING : EXIT_FAILURE;
    }
    users_free(&self.users);
    json_decref(self.identities);
    free(self.openapi);
    settings_free(&self.settings);
    return status;
}
