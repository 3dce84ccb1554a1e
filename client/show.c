#include "client/show.h"

#include "client/units.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_ITEMS = 10, /* of a list */
    MAX_CHARACTERS = 80,
    MAX_DEPTH = 3
};

static void print_text(const char *text)
{
    size_t length = strnlen(text, MAX_CHARACTERS);
    while ((text[length] & 0xC0) == 0x80) {
        length++; /* to the end of a character */
    }
    char *const part = formatted("%.*s%s", (int)length, text, text[length] != '\0' ? "..." : "");
    print_plain(stdout, part);
    free(part);
}

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than MAX_DEPTH */
static void print_value(const json_t *value, int depth)
{
    if (json_is_string(value)) {
        print_text(json_string_value(value));
    } else if (json_is_integer(value)) {
        printf("%lld", json_integer_value(value));
    } else if (json_is_real(value)) {
        fputs(as_number(json_real_value(value)).text, stdout);
    } else if (json_is_boolean(value)) {
        fputs(json_is_true(value) ? "true" : "false", stdout);
    } else if (value == NULL || json_is_null(value)) {
        fputs("-", stdout);
    } else if (depth == MAX_DEPTH) {
        fputs("...", stdout);
    } else if (json_is_array(value)) {
        putchar('[');
        for (size_t i = 0; i < json_array_size(value) && i < MAX_ITEMS; i++) {
            fputs(i > 0 ? ", " : "", stdout);
            print_value(json_array_get(value, i), depth + 1);
        }
        if (json_array_size(value) > MAX_ITEMS) {
            printf(", and %zu more", json_array_size(value) - MAX_ITEMS);
        }
        putchar(']');
    } else {
        const char *separator = "";
        const char *key = NULL;
        json_t *member = NULL;
        putchar('{');
        json_object_foreach ((json_t *)value, key, member) {
            fputs(separator, stdout);
            print_text(key);
            fputs(": ", stdout);
            print_value(member, depth + 1);
            separator = ", ";
        }
        putchar('}');
    }
}

static int widest_key(json_t *object)
{
    size_t width = 0;
    for (void *entry = json_object_iter(object); entry != NULL;
         entry = json_object_iter_next(object, entry)) {
        const size_t length = strlen(json_object_iter_key(entry));
        width = length > width ? length : width;
    }
    return (int)width;
}

static void print_table(const char *title, json_t *object)
{
    const int width = widest_key(object);
    const char *key = NULL;
    json_t *value = NULL;
    printf("%s\n", title);
    json_object_foreach (object, key, value) {
        printf("  %-*s  ", width, key);
        print_value(value, 0);
        putchar('\n');
    }
}

void show_counts(FILE *out, const json_t *children)
{
    fprintf(out, "%lld of %lld done", integer_at(children, "done"), integer_at(children, "count"));
    if (integer_at(children, "failed") > 0) {
        fprintf(out, ", %lld failed", integer_at(children, "failed"));
    }
    if (integer_at(children, "cancelled") > 0) {
        fprintf(out, ", %lld cancelled", integer_at(children, "cancelled"));
    }
}

static void print_slurm(const json_t *slurm)
{
    if (*text_at(slurm, "id") != '\0') {
        printf(", as Slurm job %s", text_at(slurm, "id"));
    }
    if (*text_at(slurm, "node") != '\0') {
        printf(" on %s", text_at(slurm, "node"));
    }
    if (*text_at(slurm, "reason") != '\0') {
        printf(" (%s)", text_at(slurm, "reason"));
    }
}

static void print_heading(const json_t *job)
{
    printf("job %lld (%s", integer_at(job, "id"), text_at(job, "kind"));
    if (*text_at(job, "name") != '\0') {
        fputs(", ", stdout);
        print_text(text_at(job, "name"));
    }
    if (integer_at(job, "parent") > 0) {
        printf(", in sweep %lld", integer_at(job, "parent"));
    }
    printf("): %s", text_at(job, "state"));
    if (strcmp(text_at(job, "state"), "done") != 0 && number_at(job, "progress") > 0) {
        printf(" at %.1f%%", 100 * number_at(job, "progress"));
    }
    if (json_is_object(json_object_get(job, "device"))) {
        printf(" on %s", text_at(json_object_get(job, "device"), "name"));
    }
    print_slurm(json_object_get(job, "slurm"));
    putchar('\n');
    if (json_is_object(json_object_get(job, "waiting"))) {
        fputs("waits  ", stdout);
        print_plain(stdout, text_at(json_object_get(job, "waiting"), "detail"));
        putchar('\n');
    }
}

static void print_timings(const json_t *timings, const json_t *work)
{
    static const char *const PARTS[] = {"queued", "setup", "compute", "output", NULL};
    printf("time   %s (", as_duration(number_at(timings, "total_ms") / 1e3).text);
    for (const char *const *part = PARTS; *part != NULL; part++) {
        char *const key = formatted("%s_ms", *part);
        printf("%s %s%s", *part, as_duration(number_at(timings, key) / 1e3).text,
               part[1] != NULL ? ", " : ")\n");
        free(key);
    }
    if (number_at(work, "per_second") > 0) {
        printf("speed  %.3g %s/s\n", number_at(work, "per_second"), text_at(work, "unit"));
    }
}

void show_job(const json_t *job)
{
    print_heading(job);
    print_table("spec", json_object_get(job, "spec"));
    if (json_is_object(json_object_get(job, "result"))) {
        print_table("result", json_object_get(job, "result"));
    }
    const json_t *const children = json_object_get(job, "children");
    if (json_is_object(children)) {
        fputs("sweep  ", stdout);
        show_counts(stdout, children);
        printf("; gpusimctl list parent=%lld lists them\n", integer_at(job, "id"));
    }
    const json_t *const files = json_object_get(job, "files");
    for (size_t i = 0; i < json_array_size(files); i++) {
        const json_t *const file = json_array_get(files, i);
        printf("%s%s (%s)%s", i == 0 ? "files  " : "", text_at(file, "name"),
               as_bytes(number_at(file, "bytes")).text, i + 1 < json_array_size(files) ? ", " : "\n");
    }
    if (json_is_object(json_object_get(job, "timings"))) {
        print_timings(json_object_get(job, "timings"), json_object_get(job, "work"));
    }
}

void show_troubles(const json_t *job)
{
    const json_t *const warnings = json_object_get(job, "warnings");
    for (size_t i = 0; i < json_array_size(warnings); i++) {
        complain("warning: %s", text_at(json_array_get(warnings, i), "detail"));
    }
    const json_t *const error = json_object_get(job, "error");
    if (json_is_object(error)) {
        complain("job %lld failed (%s): %s", integer_at(job, "id"), text_at(error, "code"),
                 text_at(error, "detail"));
    } else if (strcmp(text_at(job, "state"), "cancelled") == 0) {
        complain("job %lld was cancelled", integer_at(job, "id"));
    }
}

void show_jobs(const json_t *list)
{
    const json_t *const jobs = json_object_get(list, "jobs");
    printf("%8s  %-10s  %-9s  %8s  %-10s  %-20s  %12s  %s\n", "ID", "KIND", "STATE", "PROGRESS", "USER",
           "SUBMITTED", "TIME", "NAME");
    for (size_t i = 0; i < json_array_size(jobs); i++) {
        const json_t *const job = json_array_get(jobs, i);
        const json_t *const timings = json_object_get(job, "timings");
        printf("%8lld  %-10s  %-9s  %7.0f%%  %-10s  %.19sZ  %12s  ", integer_at(job, "id"),
               text_at(job, "kind"), text_at(job, "state"), (double)(int)(100 * number_at(job, "progress")),
               text_at(job, "user"), text_at(job, "submitted_at"),
               json_is_object(timings) ? as_duration(number_at(timings, "total_ms") / 1e3).text : "-");
        print_text(text_at(job, "name"));
        putchar('\n');
    }
}

void show_estimate(const json_t *validated)
{
    print_table("spec", json_object_get(validated, "spec"));
    if (integer_at(validated, "children") > 0) {
        printf("sweep  %lld jobs\n", integer_at(validated, "children"));
    }
    if (json_is_number(json_object_get(validated, "memory_bytes"))) {
        printf("valid: about %s of memory and %s of files\n",
               as_bytes(number_at(validated, "memory_bytes")).text,
               as_bytes(number_at(validated, "output_bytes")).text);
    } else {
        puts("valid so far: the rest is checked once the job whose file it needs has ended");
    }
}

static void print_readings(const json_t *device)
{
    const char *separator = "       ";
    if (json_is_number(json_object_get(device, "utilization"))) {
        printf("%s%.0f%% busy", separator, 100 * number_at(device, "utilization"));
        separator = ", ";
    }
    if (json_is_number(json_object_get(device, "memory_used"))) {
        printf("%s%s used by all programs", separator, as_bytes(number_at(device, "memory_used")).text);
        separator = ", ";
    }
    if (json_is_number(json_object_get(device, "temperature_c"))) {
        printf("%s%.0f C", separator, number_at(device, "temperature_c"));
        separator = ", ";
    }
    if (json_is_number(json_object_get(device, "power_w"))) {
        printf("%s%.0f of %.0f W", separator, number_at(device, "power_w"),
               number_at(device, "power_limit_w"));
        separator = ", ";
    }
    if (*separator == ',') {
        putchar('\n');
    }
}

static void print_users(const json_t *users)
{
    for (size_t i = 0; i < json_array_size(users); i++) {
        const json_t *const user = json_array_get(users, i);
        fputs(i == 0 ? "users  " : "       ", stdout);
        print_text(text_at(user, "user"));
        printf(": %lld running, %lld queued\n", integer_at(user, "running"), integer_at(user, "queued"));
    }
}

static void print_device(const json_t *device)
{
    const char *const state = text_at(device, "state");
    const bool is_stuck = strcmp(state, "ready") == 0 && json_is_false(json_object_get(device, "healthy"));
    printf("%s %lld  %s: %s, %lld of %lld streams busy", text_at(device, "backend"),
           integer_at(device, "index"), text_at(device, "name"), is_stuck ? "stuck" : state,
           integer_at(device, "streams_busy"), integer_at(device, "streams"));
    if (number_at(device, "memory_limit") > 0) {
        printf(", %s of %s reserved", as_bytes(number_at(device, "memory_reserved")).text,
               as_bytes(number_at(device, "memory_limit")).text);
    }
    if (integer_at(device, "restarts") > 0) {
        printf(", restarts: %lld", integer_at(device, "restarts"));
    }
    if (*text_at(device, "reason") != '\0') {
        printf(" (%s)", text_at(device, "reason"));
    }
    putchar('\n');
    print_readings(device);
}

void show_status(const json_t *status)
{
    printf("gpusimd %s: %s, up %s\n", text_at(status, "version"), text_at(status, "state"),
           as_duration(number_at(status, "uptime_s")).text);
    const char *separator = "jobs   ";
    const char *state = NULL;
    json_t *count = NULL;
    json_object_foreach (json_object_get(status, "jobs"), state, count) {
        printf("%s%lld %s", separator, json_integer_value(count), state);
        separator = ", ";
    }
    putchar('\n');
    const json_t *const recent = json_object_get(status, "recent");
    printf("recent %lld ended in the last %lld s, with %s of device time\n", integer_at(recent, "jobs_ended"),
           integer_at(recent, "seconds"), as_duration(number_at(recent, "device_s")).text);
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

void show_uploads(const json_t *list)
{
    const json_t *const uploads = json_object_get(list, "uploads");
    printf("%8s  %10s  %-20s  %s\n", "ID", "SIZE", "LAST USED", "USER");
    for (size_t i = 0; i < json_array_size(uploads); i++) {
        const json_t *const upload = json_array_get(uploads, i);
        printf("%8lld  %10s  %.19sZ  ", integer_at(upload, "id"), as_bytes(number_at(upload, "bytes")).text,
               text_at(upload, "used_at"));
        print_text(text_at(upload, "user"));
        putchar('\n');
    }
}

void show_tokens(const json_t *list)
{
    const json_t *const tokens = json_object_get(list, "tokens");
    printf("%8s  %-20s  %s\n", "ID", "CREATED", "USER");
    for (size_t i = 0; i < json_array_size(tokens); i++) {
        const json_t *const token = json_array_get(tokens, i);
        printf("%8lld  %.19sZ  ", integer_at(token, "id"), text_at(token, "created_at"));
        print_text(text_at(token, "user"));
        putchar('\n');
    }
}

void show_kinds(const json_t *kinds)
{
    for (size_t i = 0; i < json_array_size(kinds); i++) {
        const json_t *const kind = json_array_get(kinds, i);
        printf("%-12s%s\n", text_at(kind, "kind"), text_at(kind, "description"));
    }
    puts("\nFor a kind's parameters, files and an example: gpusimctl kinds KIND");
}

static void print_parameter(const char *key, int width, const json_t *schema)
{
    printf("  %-*s  %s", width, key, text_at(schema, "description"));
    if (json_object_get(schema, "enum") != NULL) {
        fputs("; one of ", stdout);
        print_value(json_object_get(schema, "enum"), 0);
    }
    if (json_object_get(schema, "default") != NULL) {
        fputs("; default ", stdout);
        print_value(json_object_get(schema, "default"), 0);
    }
    putchar('\n');
}

/* As words that a shell passes on unchanged. */
static void print_example(json_t *example)
{
    const char *key = NULL;
    json_t *value = NULL;
    printf("example\n  gpusimctl run %s", text_at(example, "kind"));
    json_object_foreach (example, key, value) {
        const bool is_bare = json_is_string(value) && strchr(json_string_value(value), '\n') == NULL;
        char *const text = is_bare
                               ? formatted("%s", json_string_value(value))
                               : json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
        const char *const quote = strpbrk(text, " !\"$&()*;<>?[\\]^`{|}~") != NULL ? "'" : "";
        if (strcmp(key, "kind") != 0) {
            printf(" %s=%s%s%s", key, quote, text, quote);
        }
        free(text);
    }
    putchar('\n');
}

void show_kind(const json_t *kind)
{
    json_t *const properties = json_object_get(json_object_get(kind, "schema"), "properties");
    const int width = widest_key(properties);
    const char *key = NULL;
    json_t *schema = NULL;
    printf("%s: %s\nparameters\n", text_at(kind, "kind"), text_at(kind, "description"));
    json_object_foreach (properties, key, schema) {
        if (strcmp(key, "kind") != 0) {
            print_parameter(key, width, schema);
        }
    }
    const json_t *const files = json_object_get(kind, "files");
    for (size_t i = 0; i < json_array_size(files); i++) {
        const json_t *const file = json_array_get(files, i);
        printf("%s  %-16s  %s\n", i == 0 ? "files\n" : "", text_at(file, "name"),
               text_at(file, "description"));
    }
    print_example(json_object_get(kind, "example"));
}
