/* The daemon's status, and its lists of uploads and tokens. */
#include "client/print.h"
#include "client/show.h"
#include "client/units.h"

#include <string.h>

static void print_readings(const json_t *device)
{
    const char *separator = "       ";
    if (json_is_number(json_object_get(device, "utilization"))) {
        printf("%s%.0f%% busy", separator, 100 * json_number_at(device, "utilization"));
        separator = ", ";
    }
    if (json_is_number(json_object_get(device, "memory_used"))) {
        printf("%s%s used by all programs", separator,
               format_bytes(json_number_at(device, "memory_used")).text);
        separator = ", ";
    }
    if (json_is_number(json_object_get(device, "temperature_c"))) {
        printf("%s%.0f C", separator, json_number_at(device, "temperature_c"));
        separator = ", ";
    }
    if (json_is_number(json_object_get(device, "power_w"))) {
        printf("%s%.0f of %.0f W", separator, json_number_at(device, "power_w"),
               json_number_at(device, "power_limit_w"));
        separator = ", ";
    }
    if (*separator == ',') {
        putchar('\n');
    }
}

static void print_compiler(const json_t *compiler)
{
    if (*text_at(compiler, "name") != '\0') {
        printf("       compiles kernels with %s\n", text_at(compiler, "name"));
    } else if (*text_at(compiler, "reason") != '\0') {
        printf("       compiles no kernels, so some jobs are slower: %s\n", text_at(compiler, "reason"));
    }
}

static void print_users(const json_t *users)
{
    for (size_t i = 0; i < json_array_size(users); i++) {
        const json_t *const user = json_array_get(users, i);
        fputs(i == 0 ? "users  " : "       ", stdout);
        print_text(text_at(user, "user"));
        printf(": %lld running, %lld queued\n", json_integer_at(user, "running"),
               json_integer_at(user, "queued"));
    }
}

static void print_device(const json_t *device)
{
    const char *const state = text_at(device, "state");
    const bool is_stuck = strcmp(state, "ready") == 0 && json_is_false(json_object_get(device, "healthy"));
    printf("%s %lld  %s: %s, %lld of %lld streams busy", text_at(device, "backend"),
           json_integer_at(device, "index"), text_at(device, "name"), is_stuck ? "stuck" : state,
           json_integer_at(device, "streams_busy"), json_integer_at(device, "streams"));
    if (json_number_at(device, "memory_limit") > 0) {
        printf(", %s of %s reserved", format_bytes(json_number_at(device, "memory_reserved")).text,
               format_bytes(json_number_at(device, "memory_limit")).text);
    }
    if (json_integer_at(device, "restarts") > 0) {
        printf(", restarts: %lld", json_integer_at(device, "restarts"));
    }
    if (*text_at(device, "reason") != '\0') {
        printf(" (%s)", text_at(device, "reason"));
    }
    putchar('\n');
    print_readings(device);
    print_compiler(json_object_get(device, "compiler"));
}

void show_status(const json_t *status)
{
    printf("gpusimd %s: %s, up %s\n", text_at(status, "version"), text_at(status, "state"),
           format_duration(json_number_at(status, "uptime_s")).text);
    const char *separator = "jobs   ";
    const char *state = NULL;
    json_t *count = NULL;
    json_object_foreach (json_object_get(status, "jobs"), state, count) {
        printf("%s%lld %s", separator, json_integer_value(count), state);
        separator = ", ";
    }
    putchar('\n');
    const json_t *const recent = json_object_get(status, "recent");
    printf("recent %lld ended in the last %lld s, with %s of device time\n",
           json_integer_at(recent, "jobs_ended"), json_integer_at(recent, "seconds"),
           format_duration(json_number_at(recent, "device_s")).text);
    print_users(json_object_get(status, "users"));
    const json_t *const devices = json_object_get(status, "devices");
    for (size_t i = 0; i < json_array_size(devices); i++) {
        print_device(json_array_get(devices, i));
    }
    if (*text_at(status, "no_gpu") != '\0') {
        printf("no GPU: %s\n", text_at(status, "no_gpu"));
    }
    if (*text_at(status, "storage") != '\0') {
        printf("storage: %s\n", text_at(status, "storage"));
    }
}
