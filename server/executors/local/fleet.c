#include "server/executors/local/fleet.h"

#include "protocol/base/clock.h"
#include "protocol/base/json_text.h"
#include "protocol/base/memory.h"
#include "protocol/base/portable.h"
#include "protocol/base/text.h"
#include "protocol/wire/message.h"
#include "server/base/log.h"
#include "server/executors/local/worker.h"

#include <math.h>
#include <stdlib.h>

static const uint64_t WATCH_MS = 250;
static const double SUSPENSION_SECONDS = 1;
static const double START_SECONDS = 120; /* the driver may first have to compile the kernels for this card */
static const double DYING_SECONDS = 4;   /* one that outlasts SIGKILL so long is stuck in the driver */
static const double FIRST_SEARCH_SECONDS = 10;  /* after which jobs start on the CPU, while it goes on */
static const double LONGEST_PAUSE_SECONDS = 30; /* between tries to start a worker */

static int number_of(const worker *self)
{
    return (int)(self - self->owner->workers);
}

/* The first trouble of a process is the cause, and any other its effect. */
static void note_trouble(worker *self, const char *reason)
{
    if (!self->trouble_is_new) {
        fail(&self->trouble, FAIL_UNAVAILABLE, NULL, "%s", reason);
        self->trouble_is_new = true;
    }
}

static void become_ready(worker *self, const json_t *message)
{
    const settings *const chosen = &self->owner->owner->settings;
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
    self->trouble = (failure){0};
    log_line("%s is ready: %s, %s", self->label, self->name,
             phrase_of_bytes((double)self->load->memory_limit).text);

    const fleet_listener *const listener = &self->owner->listener;
    if (listener->on_ready != NULL) {
        listener->on_ready(listener->context);
    }
}

static void on_message(void *context, json_t *message)
{
    worker *const self = context;
    const fleet_listener *const listener = &self->owner->listener;
    if (json_object_get(message, "memory_available") != NULL) {
        self->load->memory_available =
            lesser(json_integer_at(message, "memory_available"), self->load->memory_limit);
    }
    if (message_is(message, "alive")) {
        self->alive_at = clock_seconds() - json_number_at(message, "stalled_s");
    } else if (message_is(message, "sensors")) {
        json_decref(self->readings);
        self->readings = json_incref(json_object_get(message, "readings"));
    } else if (message_is(message, "ready")) {
        become_ready(self, message);
    } else if (message_is(message, "unavailable")) {
        note_trouble(self, json_string_at(message, "reason"));
        self->load->is_unusable = self->name == NULL && message_has_code(message, FAIL_UNSUPPORTED);
    } else if (listener->on_message != NULL) {
        listener->on_message(listener->context, number_of(self), message);
    }
}

static void on_silent(void *context)
{
    worker *const self = context;
    self->load->ready = false;
    self->silent_since = clock_seconds();
    json_decref(self->readings);
    self->readings = NULL;
}

static void give_back_jobs(worker *self)
{
    const fleet_listener *const listener = &self->owner->listener;
    self->silent_since = 0;
    if (listener->on_lost != NULL) {
        listener->on_lost(listener->context, number_of(self),
                          self->trouble_is_new ? self->trouble.detail : "the worker died");
    }
}

static void start_worker(worker *self);

static void plan_next_start(worker *self)
{
    self->process = NULL;
    self->failed_starts += !self->was_ready;
    if (self->load->is_unusable) {
        log_line("%s will not be used: %s", self->label, self->trouble.detail);
        self->start_at = INFINITY;
        return;
    }
    log_line("%s is down: %s", self->label, self->trouble.detail);
    self->start_at = clock_seconds() + fmin(ldexp(0.5, self->failed_starts), LONGEST_PAUSE_SECONDS);
}

static void on_gone(void *context, const char *how)
{
    worker *const self = context;
    give_back_jobs(self);
    char *const reason = must_format("its worker %s", how);
    note_trouble(self, reason);
    free(reason);
    plan_next_start(self);
    if (self->was_ready) {
        self->restarts++;
        start_worker(self);
    }
}

static void start_worker(worker *self)
{
    service *const owner = self->owner->owner;
    char index[16];
    char streams[16];
    snprintf(index, sizeof index, "%d", self->index);
    snprintf(streams, sizeof streams, "%d", self->load->streams);
    const char *const arguments[] = {owner->settings.worker,
                                     "serve",
                                     "--backend",
                                     BACKEND_NAMES[self->load->type],
                                     "--device",
                                     index,
                                     "--streams",
                                     streams,
                                     NULL};
    self->alive_at = clock_seconds();
    self->was_ready = false;
    self->trouble_is_new = false;
    const child_listener listener = {on_message, on_silent, on_gone, self};
    self->process = child_start(&owner->loop, arguments, listener, &self->trouble);
    if (self->process == NULL) {
        plan_next_start(self);
    }
}

static void on_watch(uv_timer_t *timer)
{
    fleet *const self = timer->data;
    const double now = clock_seconds();
    if (now - self->watched_at > SUSPENSION_SECONDS) {
        self->watching_since = now;
    }
    self->watched_at = now;
    if (self->search != NULL) {
        probe_watch(self->search, now);
    }
    for (worker *one = self->workers; one < self->workers + self->size; one++) {
        const double patience = one->was_ready ? self->owner->settings.hang_timeout : START_SECONDS;
        if (one->process == NULL && now >= one->start_at) {
            one->restarts++;
            start_worker(one);
        } else if (one->silent_since > 0 && now - one->silent_since > DYING_SECONDS) {
            give_back_jobs(one);
        } else if (one->process != NULL &&
                   now - fmax(one->alive_at, self->watching_since) > patience + HEARTBEAT_SECONDS) {
            note_trouble(one, "the worker hung");
            child_kill(one->process);
        }
    }
}

static worker *add_device(fleet *self, backend type, int index)
{
    worker *const added = &self->workers[self->size];
    *added = (worker){.owner = self, .load = &self->loads[self->size], .index = index};
    *added->load = (device_load){.type = type, .streams = (int)self->owner->settings.streams};
    if (type == BACKEND_CUDA) {
        snprintf(added->label, sizeof added->label, "GPU %d", index);
    } else if (self->owner->settings.cpu_workers > 1) {
        snprintf(added->label, sizeof added->label, "CPU %d", index);
    } else {
        snprintf(added->label, sizeof added->label, "the CPU");
    }
    self->size++;
    return added;
}

static bool is_named(const fleet *self, int gpu)
{
    return self->owner->settings.devices >> gpu & 1;
}

static void on_gpus_found(void *context, int count)
{
    fleet *const self = context;
    self->gpu_count = count;
    for (int index = 0; index < MAX_GPUS; index++) {
        if (is_named(self, index) || (self->owner->settings.devices == 0 && index < count)) {
            start_worker(add_device(self, BACKEND_CUDA, index));
        }
    }
}

static bool await_first_search(fleet *self, failure *why)
{
    const bool needs_gpu = self->owner->settings.backend == BACKEND_CUDA;
    const double give_up_at = needs_gpu ? INFINITY : clock_seconds() + FIRST_SEARCH_SECONDS;
    self->search = probe_open(self->owner, (probe_listener){on_gpus_found, self});
    while (!probe_has_answered(self->search) && !self->owner->stopping && clock_seconds() < give_up_at) {
        uv_run(&self->owner->loop, UV_RUN_ONCE);
    }
    if (self->gpu_count == 0 && needs_gpu) {
        return fail(why, FAIL_UNAVAILABLE, NULL, "--backend cuda needs a GPU: %s",
                    probe_reason(self->search));
    }
    if (!probe_has_answered(self->search) && !self->owner->stopping) {
        log_line("jobs will run on the CPU until a GPU is found: %s", probe_reason(self->search));
    }
    for (int index = self->gpu_count; self->gpu_count > 0 && index < MAX_GPUS; index++) {
        if (is_named(self, index)) {
            return fail(why, FAIL_INVALID, NULL, "there is no GPU %d; the last is GPU %d", index,
                        self->gpu_count - 1);
        }
    }
    return true;
}

static bool await_first_starts(fleet *self, failure *why)
{
    const backend required = self->owner->settings.backend == BACKEND_CUDA ? BACKEND_CUDA : BACKEND_CPU;
    bool found = false;
    for (const worker *one = self->workers; one < self->workers + self->size; one++) {
        while (!one->load->ready && one->failed_starts == 0 && !self->owner->stopping) {
            uv_run(&self->owner->loop, UV_RUN_ONCE);
        }
        if (one->load->type == required) {
            found = found || one->load->ready;
            fail(why, FAIL_UNAVAILABLE, NULL, "%s cannot run jobs: %s", one->label, one->trouble.detail);
        }
    }
    return found;
}

static void add_cluster(fleet *self)
{
    const settings *const chosen = &self->owner->settings;
    add_device(self, chosen->backend == BACKEND_CPU ? BACKEND_CPU : BACKEND_CUDA, 0);
    snprintf(self->workers->label, sizeof self->workers->label, "Slurm");
    self->workers->name = must_copy("Slurm");
    self->loads->streams = (int)chosen->slurm_max_tasks;
    fleet_note_cluster(self, &(failure){0}, 0);
}

void fleet_note_cluster(fleet *self, const failure *trouble, int running)
{
    self->workers->trouble = *trouble;
    self->workers->alive_at = clock_seconds();
    self->loads->ready = trouble->code == FAIL_NONE;
    self->loads->busy = running;
}

fleet *fleet_open(service *owner, failure *why)
{
    fleet *const self = must_allocate(sizeof *self);
    self->owner = owner;
    uv_timer_init(&owner->loop, &self->watch);
    self->watch.data = self;
    if (owner->settings.executor == EXECUTOR_SLURM) {
        add_cluster(self);
        return self;
    }
    uv_timer_start(&self->watch, on_watch, WATCH_MS, WATCH_MS);
    if (owner->settings.backend == BACKEND_CPU || await_first_search(self, why)) {
        for (int index = 0; index < owner->settings.cpu_workers; index++) {
            start_worker(add_device(self, BACKEND_CPU, index));
        }
        if (await_first_starts(self, why)) {
            return self;
        }
    }
    fleet_stop(self);
    fleet_close(self);
    return NULL;
}

void fleet_listen(fleet *self, fleet_listener listener)
{
    self->listener = listener;
}

void fleet_stop(fleet *self)
{
    uv_timer_stop(&self->watch);
    if (self->search != NULL) {
        probe_stop(self->search);
    }
    for (worker *one = self->workers; one < self->workers + self->size; one++) {
        if (one->process != NULL) {
            child_abandon(one->process);
        }
        one->process = NULL;
        one->load->ready = false;
        fail(&one->trouble, FAIL_UNAVAILABLE, NULL, "the daemon is stopping");
    }
}

void fleet_close(fleet *self)
{
    for (int i = 0; i < self->size; i++) {
        free(self->workers[i].name);
        json_decref(self->workers[i].readings);
    }
    probe_close(self->search);
    close_and_free(&self->watch);
}

int fleet_size(const fleet *self)
{
    return self->size;
}

device_load *fleet_loads(fleet *self)
{
    return self->loads;
}

void fleet_send(fleet *self, int device, json_t *message)
{
    child_send(self->workers[device].process, message);
}

const char *fleet_label(const fleet *self, int device)
{
    return self->workers[device].label;
}
