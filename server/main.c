/* gpusimd: starts the daemon's parts in order, and stops them in reverse. */
#include "protocol/base/clock.h"
#include "protocol/base/memory.h"
#include "server/allocator/allocator.h"
#include "server/api/context.h"
#include "server/api/preflight.h"
#include "server/api/routes.h"
#include "server/api/systemd.h"
#include "server/base/log.h"
#include "server/executors/local/executor.h"
#include "server/executors/slurm/executor.h"
#include "server/http/memory.h"
#include "server/http/server.h"
#include "server/intake/checker_main.h"
#include "server/intake/checker_messages.h"
#include "server/intake/dependents.h"
#include "server/intake/recovery.h"
#include "server/jobs/cleanup.h"
#include "server/jobs/queue.h"
#include "server/store/accounts.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    EXIT_BAD_SETTING = 2, /* after which systemd does not try again */
    STOP_SECONDS = 4
};

static const double PARKING_SECONDS = 3; /* of STOP_SECONDS, for running jobs to be saved */
static const int STOP_SIGNALS[] = {SIGTERM, SIGINT};

/* The parts that keep and run jobs. */
typedef struct {
    runtime runtime;
    folders folders;
    store *store;
    users users;
    monitor monitor;
    cleanup *cleanup;
    queue *queue;
} service;

/* The parts that serve requests. */
typedef struct {
    identities identities;
    intake_context intake;
    api_context api;
    http_context http;
    http_server server;
} front_end;

/* All that was acknowledged is on the disk, so a stop that takes too long can simply be cut short. */
static void exit_at_once(int signal_number)
{
    (void)signal_number;
    _exit(EXIT_SUCCESS);
}

static void on_stop_signal(uv_signal_t *handle, int signal_number)
{
    (void)signal_number;
    service *const self = handle->data;
    if (!atomic_exchange(&self->runtime.stopping, true)) {
        log_line("stopping");
        signal(SIGALRM, exit_at_once);
        alarm(STOP_SECONDS);
    }
}

static void open_front_end(front_end *front, service *self)
{
    identities_open(&front->identities, &self->runtime, self->store, &self->users);
    front->intake = (intake_context){.runtime = &self->runtime,
                                     .store = self->store,
                                     .folders = &self->folders,
                                     .queue = self->queue,
                                     .cleanup = self->cleanup,
                                     .dependents = dependents_open(&front->intake)};
    front->api = (api_context){.runtime = &self->runtime,
                               .store = self->store,
                               .folders = &self->folders,
                               .users = &self->users,
                               .identities = &front->identities,
                               .monitor = &self->monitor,
                               .queue = self->queue,
                               .cleanup = self->cleanup,
                               .intake = &front->intake};
    front->http.identities = &front->identities;
    front->http.api = &front->api;
    front->http.routes = ROUTES;
    front->http.suggested_routes = SUGGESTED_ROUTES;
    request_memory_open(&front->http);
}

static void close_front_end(front_end *front)
{
    free(front->api.openapi);
    free(front->api.status);
    dependents_close(front->intake.dependents);
    identities_close(&front->identities);
}

/* Runs the loop until no work is in flight. */
static void drain(service *self, const front_end *front)
{
    while (store_is_busy(self->store) || self->runtime.offloaded > 0 || http_server_is_busy(&front->server)) {
        uv_run(&self->runtime.loop, UV_RUN_ONCE);
    }
}

/* A job that is not saved in time goes on from its last checkpoint instead. */
static void park_jobs(service *self)
{
    const double give_up_at = clock_seconds() + PARKING_SECONDS;
    queue_set_paused(self->queue, true);
    while (queue_is_running_any(self->queue) && clock_seconds() < give_up_at) {
        uv_run(&self->runtime.loop, UV_RUN_ONCE);
    }
}

/* Runs jobs and serves requests until a signal. */
static bool serve(service *self, front_end *front, failure *why)
{
    const bool is_paused = accounts_is_paused(self->store);
    log_line("version " GPUSIM_VERSION " keeps its state in %s", self->folders.root);
    if (is_paused) {
        log_line("the daemon is still paused; gpusimctl resume ends that");
    }

    /* Nothing starts until every job is known, so that a sweep is whole and priorities hold. */
    open_front_end(front, self);
    const bool is_open =
        recover_jobs(&front->intake, &self->users, why) && http_server_start(&front->server, why);
    systemd_link *manager = NULL;
    if (is_open) {
        queue_start(self->queue, is_paused);
        cleanup_start(self->cleanup);
        manager = systemd_open(&self->runtime, self->store, self->queue);
        while (!self->runtime.stopping) {
            uv_run(&self->runtime.loop, UV_RUN_ONCE);
        }
        systemd_stop(manager);
    }

    self->runtime.stopping = true;
    park_jobs(self);
    queue_stop(self->queue);
    monitor_stop(&self->monitor);
    request_memory_stop(&front->http);
    drain(self, front);
    http_server_close(&front->server);
    drain(self, front);
    if (manager != NULL) {
        systemd_close(manager);
    }
    close_front_end(front);
    return is_open;
}

static bool open_and_serve(service *self, front_end *front, failure *why)
{
    char *const database = folders_path(&self->folders, "jobs.db");
    self->store = store_open(&self->runtime.loop, database, why);
    free(database);
    if (self->store == NULL) {
        return false;
    }
    self->cleanup = cleanup_open(&self->runtime, self->store, &self->folders, &self->monitor.counts);
    const bool uses_slurm = self->runtime.settings.executor == EXECUTOR_SLURM;
    const queue_config config = {.runtime = &self->runtime,
                                 .store = self->store,
                                 .folders = &self->folders,
                                 .monitor = &self->monitor,
                                 .cleanup = self->cleanup,
                                 .open_executor = uses_slurm ? slurm_executor_open : local_executor_open};
    self->queue = queue_open(&config, why);
    const bool served = self->queue != NULL ? serve(self, front, why) : self->runtime.stopping;
    if (self->queue != NULL) {
        queue_close(self->queue);
    }
    cleanup_close(self->cleanup);
    store_close(self->store);
    return served;
}

static bool run(service *self, failure *why)
{
    const int status = uv_loop_init(&self->runtime.loop);
    if (status != 0) {
        return fail(why, FAIL_UNAVAILABLE, NULL, "cannot start the event loop: %s", uv_strerror(status));
    }
    uv_signal_t signals[COUNT_OF(STOP_SIGNALS)];
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        signals[i].data = self;
        uv_signal_init(&self->runtime.loop, &signals[i]);
        uv_signal_start(&signals[i], on_stop_signal, STOP_SIGNALS[i]);
    }

    front_end front = {.http.runtime = &self->runtime};
    const bool served = folders_open(&self->folders, self->runtime.settings.state_dir, why) &&
                        http_server_bind(&front.server, &front.http, why) &&
                        open_and_serve(self, &front, why);
    http_server_close(&front.server);

    /* The loop ends when the workers have exited. Only then is the state directory unlocked. */
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        uv_close((uv_handle_t *)&signals[i], NULL);
        signal(STOP_SIGNALS[i], SIG_IGN);
    }
    uv_run(&self->runtime.loop, UV_RUN_DEFAULT);
    folders_close(&self->folders);
    return uv_loop_close(&self->runtime.loop) == 0
               ? served
               : fail(why, FAIL_UNAVAILABLE, NULL, "a handle is still open");
}

int main(int argc, char **argv)
{
    memory_take_over_json();
    if (argc == 2 && strcmp(argv[1], CHECKER_ARGUMENT) == 0) {
        return checker_main();
    }
    allocator_start();
    setenv("UV_THREADPOOL_SIZE", "16", false); /* so that a few slow files hold up nobody else */
    if (getenv("OMP_WAIT_POLICY") == NULL) {
        /* Or on busy cores, a worker's threads spin in each other's way. */
        setenv("GOMP_SPINCOUNT", "2000", false);
    }
    umask(S_IRWXG | S_IRWXO);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);

    service self = {.runtime.started_at = clock_seconds()};
    failure why;
    int status = EXIT_SUCCESS;
    if (!settings_read(&self.runtime.settings, argc, argv, &why)) {
        log_line("%s (see --help)", why.detail);
        status = EXIT_BAD_SETTING;
    } else if (self.runtime.settings.wants_help) {
        settings_print_help(stdout);
    } else if (self.runtime.settings.wants_version) {
        puts("gpusimd " GPUSIM_VERSION);
    } else if (!preflight_validate(&self.runtime.settings, &why) || !run(&self, &why)) {
        log_line("%s", why.detail);
        status = why.code == FAIL_INVALID ? EXIT_BAD_SETTING : EXIT_FAILURE;
    }
    users_free(&self.users);
    settings_free(&self.runtime.settings);
    return status;
}
