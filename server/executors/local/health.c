/* How the devices are: for /status and /healthz, and for the choice of a job's back end. */
#include "protocol/base/clock.h"
#include "protocol/base/memory.h"
#include "server/executors/local/worker.h"

static const double HEALTHY_SECONDS = 10;

static bool is_usable_gpu(const worker *one)
{
    return one->load->type == BACKEND_CUDA && !one->load->is_unusable;
}

backend fleet_choose(const fleet *self, backend asked)
{
    if (asked != BACKEND_AUTO) {
        return asked;
    }
    for (const worker *one = self->workers; one < self->workers + self->size; one++) {
        if (is_usable_gpu(one) && one->name != NULL) {
            return BACKEND_CUDA;
        }
    }
    return BACKEND_CPU;
}

const char *fleet_missing_gpu(const fleet *self)
{
    const char *reason =
        self->search != NULL ? probe_reason(self->search) : "the daemon was started with --backend cpu";
    for (const worker *one = self->workers; one < self->workers + self->size; one++) {
        if (is_usable_gpu(one)) {
            return NULL;
        }
        reason = one->load->is_unusable ? one->trouble.detail : reason;
    }
    return reason;
}

static bool is_search_failing(const fleet *self)
{
    return self->search != NULL && probe_is_failing(self->search);
}

bool fleet_expects_gpu(const fleet *self)
{
    return is_search_failing(self) || fleet_missing_gpu(self) == NULL;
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
                    one->trouble.code != FAIL_NONE ? one->trouble.detail : "its worker is not ready yet");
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
    size_t gpus = 0;
    for (const worker *one = self->workers; one < self->workers + self->size; one++) {
        const size_t place = one->load->type == BACKEND_CUDA ? gpus++ : json_array_size(devices);
        json_array_insert_new(devices, place, describe(one));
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
    return !is_search_failing(self) ||
           fail(why, FAIL_UNAVAILABLE, NULL, "jobs run on the CPU until a GPU is found: %s",
                probe_reason(self->search));
}
