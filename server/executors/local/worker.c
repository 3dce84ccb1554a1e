#include "server/executors/local/worker.h"

#include "protocol/base/clock.h"
#include "protocol/base/json_text.h"
#include "protocol/base/memory.h"
#include "protocol/base/portable.h"
#include "protocol/base/text.h"
#include "protocol/wire/message.h"
#include "server/base/log.h"
#include "server/jobs/device_status.h"

#include <math.h>
#include <stdlib.h>

static const double MAX_START_SECONDS = 120;  /* the driver may first have to compile the kernels */
static const double MAX_EXIT_SECONDS = 4;     /* one that outlasts SIGKILL so long is stuck in the driver */
static const double MAX_BACKOFF_SECONDS = 30; /* between tries to start it */
static const double HEALTHY_SECONDS = 10;     /* since its last sign of work */

/* Keeps only a process's first error, since later ones are its effects. */
static void set_error(worker *self, const char *reason)
{
    if (!self->error_is_new) {
        fail(&self->error, FAIL_UNAVAILABLE, NULL, "%s", reason);
        self->error_is_new = true;
    }
}

static void become_ready(worker *self, const json_t *message)
{
    const settings *const chosen = &self->runtime->settings;
    const int64_t allowed = self->load->type == BACKEND_CUDA ? chosen->gpu_memory : chosen->host_memory;
    free(self->name);
    self->name = must_copy(json_string_at(message, "name"));
    self->memory_total = json_integer_at(message, "memory_total");
    const int64_t usable = allowed > 0 ? lesser(allowed, self->memory_total) : self->memory_total;
    self->load->memory_limit = usable / (self->load->type == BACKEND_CPU ? chosen->cpu_workers : 1);
    self->load->memory_available = self->load->memory_limit;
    self->load->ready = true;
    self->was_ready = true;
    self->failed_starts = 0;
    self->alive_at = clock_seconds();
    self->error = (failure){0};
    log_line("%s is ready: %s, %s", self->label, self->name,
             phrase_of_bytes((double)self->load->memory_limit).text);
    self->listener.on_ready(self->listener.context);
}

static void note_compiler(worker *self, json_t *compiler)
{
    json_decref(self->compiler);
    self->compiler = json_incref(compiler);
    if (json_string_at(compiler, "reason") != NULL) {
        log_line("%s compiles no kernels, so some jobs are slower: %s", self->label,
                 json_string_at(compiler, "reason"));
    }
}

static void on_message(void *context, json_t *message)
{
    worker *const self = context;
    if (json_object_get(message, "memory_available") != NULL) {
        self->load->memory_available =
            lesser(json_integer_at(message, "memory_available"), self->load->memory_limit);
    }
    if (message_is(message, "alive")) {
        self->alive_at = clock_seconds() - json_number_at(message, "stalled_s");
    } else if (message_is(message, "sensors")) {
        json_decref(self->readings);
        self->readings = json_incref(json_object_get(message, "readings"));
    } else if (message_is(message, "compiler")) {
        note_compiler(self, json_object_get(message, "compiler"));
    } else if (message_is(message, "ready")) {
        become_ready(self, message);
    } else if (message_is(message, "unavailable")) {
        set_error(self, json_string_at(message, "reason"));
        self->load->is_unusable = self->name == NULL && message_has_code(message, FAIL_UNSUPPORTED);
    } else {
        self->listener.on_message(self->listener.context, self, message);
    }
}

static void on_disconnect(void *context)
{
    worker *const self = context;
    self->load->ready = false;
    self->disconnected_at = clock_seconds();
    json_decref(self->readings);
    self->readings = NULL;
}

static void report_lost(worker *self)
{
    self->disconnected_at = 0;
    self->listener.on_lost(self->listener.context, self,
                           self->error_is_new ? self->error.detail : "the worker died");
}

static void start_process(worker *self);

static void schedule_restart(worker *self)
{
    self->process = NULL;
    self->failed_starts += !self->was_ready;
    if (self->load->is_unusable) {
        log_line("%s will not be used: %s", self->label, self->error.detail);
        self->restart_at = INFINITY;
        return;
    }
    log_line("%s is down: %s", self->label, self->error.detail);
    self->restart_at = clock_seconds() + fmin(ldexp(0.5, self->failed_starts), MAX_BACKOFF_SECONDS);
}

static void on_exited(void *context, const char *how)
{
    worker *const self = context;
    report_lost(self);
    char *const reason = must_format("its worker %s", how);
    set_error(self, reason);
    free(reason);
    schedule_restart(self);
    if (self->was_ready) {
        self->restarts++;
        start_process(self);
    }
}

static void start_process(worker *self)
{
    char index[16];
    char streams[16];
    snprintf(index, sizeof index, "%d", self->index);
    snprintf(streams, sizeof streams, "%d", self->load->streams);
    const settings *const chosen = &self->runtime->settings;
    char *const kernel_cache = must_format("%s/kernels", chosen->state_dir);
    // clang-format off
    const char *const arguments[] = {chosen->worker, "serve",
                                     "--backend", BACKEND_NAMES[self->load->type],
                                     "--device", index,
                                     "--streams", streams,
                                     "--kernel-cache", kernel_cache,
                                     chosen->nvrtc != NULL ? "--nvrtc" : NULL, chosen->nvrtc,
                                     NULL};
    // clang-format on
    self->alive_at = clock_seconds();
    self->was_ready = false;
    self->error_is_new = false;
    const child_listener listener = {on_message, on_disconnect, on_exited, self};
    self->process = child_start(&self->runtime->loop, arguments, listener, &self->error);
    free(kernel_cache);
    if (self->process == NULL) {
        schedule_restart(self);
    }
}

void worker_open(worker *self, runtime *daemon, device_load *load, int index, worker_listener listener)
{
    *self = (worker){.runtime = daemon, .listener = listener, .load = load, .index = index};
    if (load->type == BACKEND_CUDA) {
        snprintf(self->label, sizeof self->label, "GPU %d", index);
    } else if (daemon->settings.cpu_workers > 1) {
        snprintf(self->label, sizeof self->label, "CPU %d", index);
    } else {
        snprintf(self->label, sizeof self->label, "the CPU");
    }
    start_process(self);
}

void worker_supervise(worker *self, double now, double counted_from)
{
    const double timeout = self->was_ready ? self->runtime->settings.hang_timeout : MAX_START_SECONDS;
    if (self->process == NULL && now >= self->restart_at) {
        self->restarts++;
        start_process(self);
    } else if (self->disconnected_at > 0 && now - self->disconnected_at > MAX_EXIT_SECONDS) {
        report_lost(self);
    } else if (self->process != NULL &&
               now - fmax(self->alive_at, counted_from) > timeout + HEARTBEAT_SECONDS) {
        set_error(self, "the worker hung");
        child_kill(self->process);
    }
}

void worker_send(const worker *self, json_t *message)
{
    child_send(self->process, message);
}

static const char *state_of(const worker *self)
{
    if (self->load->ready) {
        return "ready";
    }
    return self->process != NULL && self->failed_starts == 0 ? "starting" : "down";
}

bool worker_is_healthy(const worker *self, failure *why)
{
    if (!self->load->ready) {
        return fail(why, FAIL_UNAVAILABLE, NULL, "%s is %s: %s", self->label, state_of(self),
                    self->error.code != FAIL_NONE ? self->error.detail : "its worker is not ready yet");
    }
    const double silence = clock_seconds() - self->alive_at;
    return silence <= HEALTHY_SECONDS ||
           fail(why, FAIL_UNAVAILABLE, NULL, "%s has done nothing for %.0f s", self->label, silence);
}

json_t *worker_describe(const worker *self)
{
    return device_status_to_json(&(device_status){
        .name = self->name,
        .index = self->index,
        .load = self->load,
        .state = state_of(self),
        .is_healthy = worker_is_healthy(self, &(failure){0}),
        .error = &self->error,
        .pid = self->process != NULL ? child_pid(self->process) : 0,
        .restarts = self->restarts,
        .memory_total = self->memory_total,
        .readings = self->readings,
        .compiler = self->compiler,
    });
}

void worker_stop(worker *self)
{
    if (self->process != NULL) {
        child_abandon(self->process);
    }
    self->process = NULL;
    self->load->ready = false;
    fail(&self->error, FAIL_UNAVAILABLE, NULL, "the daemon is stopping");
}

void worker_close(worker *self)
{
    free(self->name);
    json_decref(self->readings);
    json_decref(self->compiler);
}
