#include "server/jobs/needs.h"

#include "protocol/json_text.h"
#include "protocol/text.h"

#include <math.h>
#include <string.h>

/* Far above any device, and far enough below 2^63 for sums. */
static const double MOST_BYTES = 0x1p56;

bool fail_for_memory(failure *why, failure_code code, double needed, int64_t largest, backend type)
{
    return fail(why, code, NULL, "this job needs %s of memory, and %s offers %s",
                phrase_of_bytes(needed).text, type == BACKEND_CUDA ? "the largest GPU" : "the CPU",
                phrase_of_bytes((double)largest).text);
}

bool needs_check(service *owner, const job_spec *spec, failure *why)
{
    const backend type = fleet_choose(owner->fleet, (backend)spec->backend.value);
    if (type == BACKEND_CUDA && fleet_missing_gpu(owner->fleet) != NULL) {
        return fail(why, FAIL_UNSUPPORTED, "backend", "this daemon has no GPU (%s); use \"auto\" or \"cpu\"",
                    fleet_missing_gpu(owner->fleet));
    }
    const double max_timeout = owner->settings.max_timeout;
    if (max_timeout > 0 && spec->timeout.value > max_timeout) {
        return fail(why, FAIL_INVALID, "timeout", "timeout may be at most %g on this daemon", max_timeout);
    }
    const int64_t largest = largest_memory(fleet_loads(owner->fleet), fleet_size(owner->fleet), type);
    if (largest > 0 && spec->cost.memory_bytes > (double)largest) {
        return fail_for_memory(why, FAIL_TOO_LARGE, spec->cost.memory_bytes, largest, type);
    }
    if (spec->output_bytes == 0) {
        return true;
    }
    const double quota = owner->settings.disk_quota > 0 ? (double)owner->settings.disk_quota : MOST_BYTES;
    const double room = fmin(folders_space(&owner->folders).total, quota);
    return spec->output_bytes <= room ||
           fail(why, FAIL_TOO_LARGE, "files", "this job's files would take %s, and %s is %s; ask for fewer",
                phrase_of_bytes(spec->output_bytes).text, room < quota ? "the disk" : "your quota",
                phrase_of_bytes(room).text);
}

json_t *needs_of(const job_spec *spec)
{
    json_t *const small = json_object();
    for (backend type = 0; type < DEVICE_BACKENDS; type++) {
        json_object_set_new(small, BACKEND_NAMES[type], json_boolean(cost_is_small(&spec->cost, type)));
    }
    return json_pack("{s:s, s:I, s:f, s:I, s:o}", "backend", BACKEND_NAMES[spec->backend.value], "priority",
                     (json_int_t)spec->priority.value, "timeout", spec->timeout.value, "memory_bytes",
                     (json_int_t)fmin(spec->cost.memory_bytes, MOST_BYTES), "small", small);
}

double needs_to_ticket(const service *owner, const json_t *needs, ticket *place)
{
    backend asked = 0;
    while (asked < BACKEND_AUTO && strcmp(BACKEND_NAMES[asked], json_string_at(needs, "backend")) != 0) {
        asked++;
    }
    place->type = fleet_choose(owner->fleet, asked);
    place->priority = (int)json_integer_at(needs, "priority");
    place->small = json_true_at(json_object_get(needs, "small"), BACKEND_NAMES[place->type]);
    place->memory_bytes = json_integer_at(needs, "memory_bytes");

    const double timeout = json_number_at(needs, "timeout");
    const double max_timeout = owner->settings.max_timeout;
    return timeout > 0 && (max_timeout == 0 || timeout < max_timeout) ? timeout : max_timeout;
}
