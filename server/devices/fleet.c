#include "server/devices/fleet.h"

#include "protocol/clock.h"
#include "protocol/json_text.h"
#include "protocol/memory.h"
#include "protocol/message.h"
#include "protocol/portable.h"
#include "protocol/text.h"
#include "server/devices/child.h"
#include "server/devices/probe.h"
#include "server/log.h"

#include <math.h>
#include <stdlib.h>

static const uint64_t WATCH_MS = 250;
static const double SUSPENSION_SECONDS = 1;
static const double START_SECONDS = 120; /* the driver may first have to compile the kernels for this card */
static const double DYING_SECONDS = 4;   /* one that outlasts SIGKILL so long is stuck in the driver */
static const double HEALTHY_SECONDS = 10;
static const double LONGEST_PAUSE_SECONDS = 30; /* between tries to start a worker */

typedef struct {
    fleet *owner;
    device_load *load;
    int index;      /* among those of its type */
    char label[16]; /* "GPU 0" */
    char *name;     /* NULL until it has been ready */
    int64_t memory_total;
    json_t *readings; /* of its sensors, or NULL */

    child *process; /* NULL between one and the next */
    int restarts;
    int failed_starts; /* in a row */
    double alive_at;   /* when it was started, or last known to work */
    double start_at;   /* the next one */
    /* Its jobs stay its own until it is gone, since it may be writing their checkpoints. Else 0. */
    double silent_since;
    bool was_ready;  /* this process */
    failure trouble; /* with this process or, while the next one starts, the last */
    bool trouble_is_new;
} worker;

struct fleet {
    service *owner;
    uv_timer_t watch;
    double watched_at;
    double watching_since; /* silence while the daemon itself was suspended counts against no worker */
    fleet_listener listener;
    failure no_gpu;
    int size;
    worker workers[MOST_DEVICES];
    device_load loads[MOST_DEVICES];
};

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
    log_line("%s is down: %s", self->label, self->trouble.detail);
    self->process = NULL;
    self->failed_starts += !self->was_ready;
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

static void add_device(fleet *self, backend type, int index)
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
}

static bool add_gpus(fleet *self, failure *why)
{
    const settings *const chosen = &self->owner->settings;
    if (chosen->backend == BACKEND_CPU) {
        fail(&self->no_gpu, FAIL_UNAVAILABLE, NULL, "the daemon was started with --backend cpu");
        return true;
    }
    const int count = probe_gpus(self->owner, &self->no_gpu);
    if (count == 0) {
        if (chosen->backend == BACKEND_CUDA) {
            return fail(why, FAIL_UNAVAILABLE, NULL, "--backend cuda needs a GPU: %s", self->no_gpu.detail);
        }
        log_line("jobs will run on the CPU: %s", self->no_gpu.detail);
        return true;
    }
    for (int index = 0; index < MOST_GPUS; index++) {
        const bool named = chosen->devices >> index & 1;
        if (named && index >= count) {
            return fail(why, FAIL_INVALID, NULL, "there is no GPU %d; the last is GPU %d", index, count - 1);
        }
        if (named || (chosen->devices == 0 && index < count)) {
            add_device(self, BACKEND_CUDA, index);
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
    fail(&self->no_gpu, FAIL_UNAVAILABLE, NULL, "the daemon was started with --backend cpu");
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
    if (add_gpus(self, why)) {
        for (int index = 0; index < owner->settings.cpu_workers; index++) {
            add_device(self, BACKEND_CPU, index);
        }
        for (int i = 0; i < self->size; i++) {
            start_worker(&self->workers[i]);
        }
        uv_timer_start(&self->watch, on_watch, WATCH_MS, WATCH_MS);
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

backend fleet_choose(const fleet *self, backend asked)
{
    return asked == BACKEND_AUTO ? self->loads[0].type : asked;
}

const char *fleet_missing_gpu(const fleet *self)
{
    return self->loads[0].type == BACKEND_CUDA ? NULL : self->no_gpu.detail;
}

void fleet_send(fleet *self, int device, json_t *message)
{
    child_send(self->workers[device].process, message);
}

const char *fleet_label(const fleet *self, int device)
{
    return self->workers[device].label;
}

static json_t *identify(const worker *one)
{
    return json_pack("{s:s, s:s?, s:i}", "backend", BACKEND_NAMES[one->load->type], "name", one->name,
                     "index", one->index);
}

json_t *fleet_describe_stream(const fleet *self, int device, int stream)
{
    json_t *const place = identify(&self->workers[device]);
    json_object_set_new(place, "stream", json_integer(stream));
    return place;
}

static const char *state_of(const worker *one)
{
    if (one->load->ready) {
        return "ready";
    }
    return one->process != NULL && one->failed_starts == 0 ? "starting" : "down";
}

static bool check_health(const worker *one, failure *why)
{
    if (!one->load->ready) {
        return fail(why, FAIL_UNAVAILABLE, NULL, "%s is %s: %s", one->label, state_of(one),
                    one->trouble.code != FAIL_NONE ? one->trouble.detail : "its worker died");
    }
    const double silence = clock_seconds() - one->alive_at;
    return silence <= HEALTHY_SECONDS ||
           fail(why, FAIL_UNAVAILABLE, NULL, "%s has done nothing for %.0f s", one->label, silence);
}

static json_t *describe(const worker *one)
{
    static const char *const READINGS[] = {"memory_used", "utilization", "temperature_c", "power_w",
                                           "power_limit_w"};
    const device_load *const load = one->load;
    json_t *const device = identify(one);
    // clang-format off
    json_object_update_new(device, json_pack(
        "{s:s, s:b, s:s?, s:o?, s:i, s:i, s:i, s:I, s:I, s:I, s:I}",
        "state", state_of(one),
        "healthy", check_health(one, &(failure){0}),
        "reason", one->trouble.code != FAIL_NONE ? one->trouble.detail : NULL,
        "pid", one->process != NULL ? json_integer(child_pid(one->process)) : NULL,
        "restarts", one->restarts,
        "streams", load->streams,
        "streams_busy", load->busy,
        "memory_total", (json_int_t)one->memory_total,
        "memory_limit", (json_int_t)load->memory_limit,
        "memory_available", (json_int_t)load->memory_available,
        "memory_reserved", (json_int_t)load->memory_reserved));
    // clang-format on
    for (size_t i = 0; i < COUNT_OF(READINGS); i++) {
        json_t *const reading = json_object_get(one->readings, READINGS[i]);
        json_object_set(device, READINGS[i], reading != NULL ? reading : json_null());
    }
    return device;
}

json_t *fleet_describe(const fleet *self)
{
    json_t *const devices = json_array();
    for (const worker *one = self->workers; one < self->workers + self->size; one++) {
        json_array_append_new(devices, describe(one));
    }
    return devices;
}

bool fleet_check_device(const fleet *self, int device, failure *why)
{
    return check_health(&self->workers[device], why);
}

bool fleet_is_healthy(const fleet *self, failure *why)
{
    for (const worker *one = self->workers; one < self->workers + self->size; one++) {
        if (!check_health(one, why)) {
            return false;
        }
    }
    return true;
}
