#include "server/jobs/needs.h"

#include "protocol/base/json_text.h"
#include "protocol/base/text.h"

#include <math.h>
#include <string.h>

/* Far above any device, and far enough below 2^63 for sums. */
static const double MAX_BYTES = 0x1p56;
static const double MAX_SECONDS = 1e12;

bool fail_for_memory(failure *why, failure_code code, double needed, int64_t largest, backend type)
{
    return fail(why, code, NULL, "this job needs %s of memory, and %s offers %s",
                phrase_of_bytes(needed).text, type == BACKEND_CUDA ? "the largest GPU" : "the CPU",
                phrase_of_bytes((double)largest).text);
}

bool needs_check_disk(const capacity *offered, double bytes, failure *why)
{
    const double quota = offered->limits->disk_quota > 0 ? (double)offered->limits->disk_quota : MAX_BYTES;
    const double room = fmin(offered->disk_bytes, quota);
    return bytes <= room ||
           fail(why, FAIL_TOO_LARGE, "files", "this job's files would take %s, and %s is %s; ask for fewer",
                phrase_of_bytes(bytes).text, room < quota ? "the disk" : "your quota",
                phrase_of_bytes(room).text);
}

bool needs_check(const capacity *offered, const job_spec *spec, failure *why)
{
    const backend type =
        spec->backend.value == BACKEND_AUTO ? offered->default_backend : (backend)spec->backend.value;
    if (type == BACKEND_CUDA && offered->missing_gpu[0] != '\0') {
        return fail(why, FAIL_UNSUPPORTED, "backend", "this daemon has no GPU (%s); use \"auto\" or \"cpu\"",
                    offered->missing_gpu);
    }
    const double max_timeout = offered->limits->max_timeout;
    if (max_timeout > 0 && spec->timeout.value > max_timeout) {
        return fail(why, FAIL_TOO_LARGE, "timeout", "timeout may be at most %g on this daemon", max_timeout);
    }
    const int64_t largest = offered->largest_memory[type];
    const double needed = spec->cost.memory_bytes + (type == BACKEND_CPU ? spec->cost.host_bytes : 0);
    if (largest > 0 && needed > (double)largest) {
        return fail_for_memory(why, FAIL_TOO_LARGE, needed, largest, type);
    }
    if (offered->host_memory > 0 && spec->cost.host_bytes > (double)offered->host_memory) {
        return fail_for_memory(why, FAIL_TOO_LARGE, spec->cost.host_bytes, offered->host_memory, BACKEND_CPU);
    }
    return needs_check_disk(offered, spec->output_bytes, why);
}

job_needs needs_of(const job_spec *spec)
{
    job_needs needs = {true,
                       .requested_backend = (backend)spec->backend.value,
                       .priority = (int)spec->priority.value,
                       .is_exclusive = spec->exclusive.value,
                       .timeout = spec->timeout.value,
                       .memory_bytes = (int64_t)fmin(spec->cost.memory_bytes, MAX_BYTES),
                       .extra_bytes = (int64_t)spec->cost.extra_bytes,
                       .host_bytes = (int64_t)fmin(spec->cost.host_bytes, MAX_BYTES)};
    for (backend type = 0; type < DEVICE_BACKENDS; type++) {
        needs.small[type] = cost_is_small(&spec->cost, type);
        needs.seconds[type] = fmin(spec->cost.seconds[type], MAX_SECONDS);
    }
    return needs;
}

json_t *needs_to_json(const job_needs *needs)
{
    if (!needs->is_known) {
        return NULL;
    }
    json_t *const small = json_object();
    json_t *const milliseconds = json_object();
    for (backend type = 0; type < DEVICE_BACKENDS; type++) {
        json_object_set_new(small, BACKEND_NAMES[type], json_boolean(needs->small[type]));
        json_object_set_new(milliseconds, BACKEND_NAMES[type],
                            json_integer(llround(1e3 * needs->seconds[type])));
    }
    return json_pack("{s:s, s:i, s:f, s:I, s:I, s:I, s:o, s:o, s:o*}", "backend",
                     BACKEND_NAMES[needs->requested_backend], "priority", needs->priority, "timeout",
                     needs->timeout, "memory_bytes", (json_int_t)needs->memory_bytes, "extra_bytes",
                     (json_int_t)needs->extra_bytes, "host_bytes", (json_int_t)needs->host_bytes, "small",
                     small, "ms", milliseconds, "exclusive", needs->is_exclusive ? json_true() : NULL);
}

job_needs needs_from_json(const json_t *stored)
{
    if (!json_is_object(stored)) {
        return (job_needs){0};
    }
    job_needs needs = {true,
                       .priority = (int)json_integer_at(stored, "priority"),
                       .is_exclusive = json_true_at(stored, "exclusive"),
                       .timeout = json_number_at(stored, "timeout"),
                       .memory_bytes = json_integer_at(stored, "memory_bytes"),
                       .extra_bytes = json_integer_at(stored, "extra_bytes"),
                       .host_bytes = json_integer_at(stored, "host_bytes")};
    while (needs.requested_backend < BACKEND_AUTO &&
           strcmp(BACKEND_NAMES[needs.requested_backend], json_string_at(stored, "backend")) != 0) {
        needs.requested_backend++;
    }
    for (backend type = 0; type < DEVICE_BACKENDS; type++) {
        needs.small[type] = json_true_at(json_object_get(stored, "small"), BACKEND_NAMES[type]);
        needs.seconds[type] = json_number_at(json_object_get(stored, "ms"), BACKEND_NAMES[type]) / 1e3;
    }
    return needs;
}
