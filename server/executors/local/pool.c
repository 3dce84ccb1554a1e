#include "server/executors/local/pool.h"

#include "protocol/base/clock.h"
#include "protocol/base/memory.h"
#include "server/base/log.h"

#include <math.h>

static const uint64_t WATCHDOG_MS = 250;
static const double SUSPENSION_SECONDS =
    1; /* a longer gap between checks means that the daemon was stopped */
static const double FIRST_PROBE_SECONDS = 10; /* after which jobs start on the CPU, while it goes on */

/* --- Starting and stopping --- */

static void on_watchdog(uv_timer_t *timer)
{
    worker_pool *const self = timer->data;
    const double now = clock_seconds();
    if (now - self->checked_at > SUSPENSION_SECONDS) {
        self->resumed_at = now;
    }
    self->checked_at = now;
    if (self->probe != NULL) {
        probe_supervise(self->probe, now);
    }
    for (int i = 0; i < self->size; i++) {
        worker_supervise(&self->workers[i], now, self->resumed_at);
    }
}

static void add_device(worker_pool *self, backend type, int index)
{
    const int device = self->size++;
    self->loads[device] = (device_load){.type = type, .streams = (int)self->runtime->settings.streams};
    worker_open(&self->workers[device], self->runtime, &self->loads[device], index, self->listener);
}

static bool is_in_devices_setting(const worker_pool *self, int gpu)
{
    return self->runtime->settings.devices >> gpu & 1;
}

static void on_gpus_found(void *context, int count)
{
    worker_pool *const self = context;
    self->gpu_count = count;
    for (int index = 0; index < MAX_GPUS; index++) {
        if (is_in_devices_setting(self, index) || (self->runtime->settings.devices == 0 && index < count)) {
            add_device(self, BACKEND_CUDA, index);
        }
    }
}

static bool await_first_probe(worker_pool *self, failure *why)
{
    const bool needs_gpu = self->runtime->settings.backend == BACKEND_CUDA;
    const double give_up_at = needs_gpu ? INFINITY : clock_seconds() + FIRST_PROBE_SECONDS;
    self->probe = probe_open(self->runtime, (probe_listener){on_gpus_found, self});
    while (!probe_has_answered(self->probe) && !self->runtime->stopping && clock_seconds() < give_up_at) {
        uv_run(&self->runtime->loop, UV_RUN_ONCE);
    }
    if (self->gpu_count == 0 && needs_gpu) {
        return fail(why, FAIL_UNAVAILABLE, NULL, "--backend cuda needs a GPU: %s", probe_reason(self->probe));
    }
    if (!probe_has_answered(self->probe) && !self->runtime->stopping) {
        log_line("jobs will run on the CPU until a GPU is found: %s", probe_reason(self->probe));
    }
    for (int index = self->gpu_count; self->gpu_count > 0 && index < MAX_GPUS; index++) {
        if (is_in_devices_setting(self, index)) {
            return fail(why, FAIL_INVALID, NULL, "there is no GPU %d; the last is GPU %d", index,
                        self->gpu_count - 1);
        }
    }
    return true;
}

static bool await_first_starts(worker_pool *self, failure *why)
{
    const backend required = self->runtime->settings.backend == BACKEND_CUDA ? BACKEND_CUDA : BACKEND_CPU;
    bool found = false;
    for (const worker *one = self->workers; one < self->workers + self->size; one++) {
        while (!one->load->ready && one->failed_starts == 0 && !self->runtime->stopping) {
            uv_run(&self->runtime->loop, UV_RUN_ONCE);
        }
        if (one->load->type == required) {
            found = found || one->load->ready;
            fail(why, FAIL_UNAVAILABLE, NULL, "%s cannot run jobs: %s", one->label, one->error.detail);
        }
    }
    return found;
}

worker_pool *pool_open(runtime *daemon, worker_listener listener, failure *why)
{
    worker_pool *const self = must_allocate(sizeof *self);
    self->runtime = daemon;
    self->listener = listener;
    uv_timer_init(&daemon->loop, &self->watchdog);
    self->watchdog.data = self;
    uv_timer_start(&self->watchdog, on_watchdog, WATCHDOG_MS, WATCHDOG_MS);
    if (daemon->settings.backend == BACKEND_CPU || await_first_probe(self, why)) {
        for (int index = 0; index < daemon->settings.cpu_workers; index++) {
            add_device(self, BACKEND_CPU, index);
        }
        if (await_first_starts(self, why)) {
            return self;
        }
    }
    pool_stop(self);
    pool_close(self);
    return NULL;
}

void pool_stop(worker_pool *self)
{
    uv_timer_stop(&self->watchdog);
    if (self->probe != NULL) {
        probe_stop(self->probe);
    }
    for (int i = 0; i < self->size; i++) {
        worker_stop(&self->workers[i]);
    }
}

void pool_close(worker_pool *self)
{
    for (int i = 0; i < self->size; i++) {
        worker_close(&self->workers[i]);
    }
    probe_close(self->probe);
    close_and_free(&self->watchdog);
}

/* --- Status --- */

static bool is_usable_gpu(const worker *one)
{
    return one->load->type == BACKEND_CUDA && !one->load->is_unusable;
}

backend pool_default_backend(const worker_pool *self)
{
    for (const worker *one = self->workers; one < self->workers + self->size; one++) {
        if (is_usable_gpu(one) && one->name != NULL) {
            return BACKEND_CUDA;
        }
    }
    return BACKEND_CPU;
}

const char *pool_missing_gpu(const worker_pool *self)
{
    const char *reason =
        self->probe != NULL ? probe_reason(self->probe) : "the daemon was started with --backend cpu";
    for (const worker *one = self->workers; one < self->workers + self->size; one++) {
        if (is_usable_gpu(one)) {
            return NULL;
        }
        reason = one->load->is_unusable ? one->error.detail : reason;
    }
    return reason;
}

static bool is_probe_failing(const worker_pool *self)
{
    return self->probe != NULL && probe_is_failing(self->probe);
}

bool pool_expects_gpu(const worker_pool *self)
{
    return is_probe_failing(self) || pool_missing_gpu(self) == NULL;
}

json_t *pool_describe(const worker_pool *self)
{
    json_t *const devices = json_array();
    size_t gpus = 0;
    for (const worker *one = self->workers; one < self->workers + self->size; one++) {
        const size_t place = one->load->type == BACKEND_CUDA ? gpus++ : json_array_size(devices);
        json_array_insert_new(devices, place, worker_describe(one));
    }
    return devices;
}

bool pool_is_healthy(const worker_pool *self, failure *why)
{
    for (const worker *one = self->workers; one < self->workers + self->size; one++) {
        if (!worker_is_healthy(one, why)) {
            return false;
        }
    }
    return !is_probe_failing(self) ||
           fail(why, FAIL_UNAVAILABLE, NULL, "jobs run on the CPU until a GPU is found: %s",
                probe_reason(self->probe));
}
