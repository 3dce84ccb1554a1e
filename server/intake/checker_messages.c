#include "server/intake/checker_messages.h"

#include "protocol/base/json_text.h"

#include <float.h>
#include <math.h>

json_t *delta_encode(const json_t *base, const json_t *object)
{
    json_t *const delta = json_array();
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach ((json_t *)object, key, value) {
        const bool is_same = json_equal(value, json_object_get(base, key));
        json_array_append_new(delta, json_pack("[s, O*]", key, is_same ? NULL : value));
    }
    return delta;
}

json_t *delta_decode(const json_t *base, const json_t *delta)
{
    json_t *const object = json_object();
    for (size_t i = 0; i < json_array_size(delta); i++) {
        const json_t *const entry = json_array_get(delta, i);
        const char *const key = json_string_value(json_array_get(entry, 0));
        json_t *const value = json_array_get(entry, 1);
        json_object_set(object, key, value != NULL ? value : json_object_get(base, key));
    }
    return object;
}

_Static_assert(sizeof(job_cost) == (3 + DEVICE_BACKENDS) * sizeof(double), "each figure must be encoded");

/* JSON has no infinity. */
static json_t *finite_real(double value)
{
    return json_real(fmin(value, DBL_MAX));
}

json_t *estimates_encode(const job_spec *spec)
{
    json_t *const estimates = json_object();
    json_object_set_new(estimates, "output_bytes", finite_real(spec->output_bytes));
    json_object_set_new(estimates, "memory_bytes", finite_real(spec->cost.memory_bytes));
    json_object_set_new(estimates, "extra_bytes", finite_real(spec->cost.extra_bytes));
    json_object_set_new(estimates, "host_bytes", finite_real(spec->cost.host_bytes));
    for (backend type = 0; type < DEVICE_BACKENDS; type++) {
        json_object_set_new(estimates, BACKEND_NAMES[type], finite_real(spec->cost.seconds[type]));
    }
    return estimates;
}

void estimates_decode(const json_t *estimates, job_spec *spec)
{
    spec->output_bytes = json_number_at(estimates, "output_bytes");
    spec->cost.memory_bytes = json_number_at(estimates, "memory_bytes");
    spec->cost.extra_bytes = json_number_at(estimates, "extra_bytes");
    spec->cost.host_bytes = json_number_at(estimates, "host_bytes");
    for (backend type = 0; type < DEVICE_BACKENDS; type++) {
        spec->cost.seconds[type] = json_number_at(estimates, BACKEND_NAMES[type]);
    }
}

json_t *error_encode(const failure *why)
{
    return json_pack("{s:i, s:s, s:s}", "code", (int)why->code, "field", why->field, "detail", why->detail);
}

void error_decode(const json_t *error, failure *why)
{
    fail(why, (failure_code)json_integer_at(error, "code"), json_string_at(error, "field"), "%s",
         json_string_at(error, "detail"));
}
