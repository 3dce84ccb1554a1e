#include "server/jobs/device_status.h"

#include "protocol/base/memory.h"

json_t *device_status_to_json(const device_status *self)
{
    static const char *const READINGS[] = {"memory_used", "utilization", "temperature_c", "power_w",
                                           "power_limit_w"};
    const device_load *const load = self->load;
    // clang-format off
    json_t *const device = json_pack(
        "{s:s, s:s?, s:i, s:s, s:b, s:s?, s:o?, s:i, s:i, s:i, s:I, s:I, s:I, s:I, s:O?}",
        "backend", BACKEND_NAMES[load->type],
        "name", self->name,
        "index", self->index,
        "state", self->state,
        "healthy", self->is_healthy,
        "reason", self->error->code != FAIL_NONE ? self->error->detail : NULL,
        "pid", self->pid != 0 ? json_integer(self->pid) : NULL,
        "restarts", self->restarts,
        "streams", load->streams,
        "streams_busy", load->busy,
        "memory_total", (json_int_t)self->memory_total,
        "memory_limit", (json_int_t)load->memory_limit,
        "memory_available", (json_int_t)load->memory_available,
        "memory_reserved", (json_int_t)load->memory_reserved,
        "compiler", self->compiler);
    // clang-format on
    for (size_t i = 0; i < COUNT_OF(READINGS); i++) {
        json_t *const reading = json_object_get(self->readings, READINGS[i]);
        json_object_set(device, READINGS[i], reading != NULL ? reading : json_null());
    }
    return device;
}
