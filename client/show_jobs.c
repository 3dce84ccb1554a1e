/* Jobs, lists of jobs, and what validation says of a spec. */
#include "client/print.h"
#include "client/show.h"
#include "client/units.h"

#include <stdlib.h>
#include <string.h>

void show_counts(FILE *out, const json_t *children)
{
    fprintf(out, "%lld of %lld done", json_integer_at(children, "done"), json_integer_at(children, "count"));
    if (json_integer_at(children, "failed") > 0) {
        fprintf(out, ", %lld failed", json_integer_at(children, "failed"));
    }
    if (json_integer_at(children, "cancelled") > 0) {
        fprintf(out, ", %lld cancelled", json_integer_at(children, "cancelled"));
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
    printf("job %lld (%s", json_integer_at(job, "id"), text_at(job, "kind"));
    if (*text_at(job, "name") != '\0') {
        fputs(", ", stdout);
        print_text(text_at(job, "name"));
    }
    if (json_integer_at(job, "parent") > 0) {
        printf(", in sweep %lld", json_integer_at(job, "parent"));
    }
    printf("%s): %s", json_true_at(job, "pinned") ? ", pinned" : "", text_at(job, "state"));
    if (strcmp(text_at(job, "state"), "done") != 0 && json_number_at(job, "progress") > 0) {
        printf(" at %.1f%%", 100 * json_number_at(job, "progress"));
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
    printf("time   %s (", format_duration(json_number_at(timings, "total_ms") / 1e3).text);
    for (const char *const *part = PARTS; *part != NULL; part++) {
        char *const key = must_format("%s_ms", *part);
        printf("%s %s%s", *part, format_duration(json_number_at(timings, key) / 1e3).text,
               part[1] != NULL ? ", " : ")\n");
        free(key);
    }
    if (json_number_at(work, "per_second") > 0) {
        printf("speed  %.3g %s/s\n", json_number_at(work, "per_second"), text_at(work, "unit"));
    }
}

void show_job(const json_t *job)
{
    print_heading(job);
    print_table("spec", json_object_get(job, "spec"));
    if (json_is_object(json_object_get(job, "result"))) {
        print_table("result", json_object_get(job, "result"));
    }
    if (json_is_object(json_object_get(job, "interim"))) {
        print_table("so far", json_object_get(job, "interim"));
    }
    const json_t *const children = json_object_get(job, "children");
    if (json_is_object(children)) {
        fputs("sweep  ", stdout);
        show_counts(stdout, children);
        printf("; gpusimctl list parent=%lld lists them\n", json_integer_at(job, "id"));
    }
    const json_t *const files = json_object_get(job, "files");
    for (size_t i = 0; i < json_array_size(files); i++) {
        const json_t *const file = json_array_get(files, i);
        printf("%s%s (%s)%s", i == 0 ? "files  " : "", text_at(file, "name"),
               format_bytes(json_number_at(file, "bytes")).text,
               i + 1 < json_array_size(files) ? ", " : "\n");
    }
    if (json_is_object(json_object_get(job, "timings"))) {
        print_timings(json_object_get(job, "timings"), json_object_get(job, "work"));
    }
}

void show_warnings_and_error(const json_t *job)
{
    const json_t *const warnings = json_object_get(job, "warnings");
    for (size_t i = 0; i < json_array_size(warnings); i++) {
        print_message("warning: %s", text_at(json_array_get(warnings, i), "detail"));
    }
    const json_t *const error = json_object_get(job, "error");
    if (json_is_object(error)) {
        print_message("job %lld failed (%s): %s", json_integer_at(job, "id"), text_at(error, "code"),
                      text_at(error, "detail"));
    } else if (strcmp(text_at(job, "state"), "cancelled") == 0) {
        print_message("job %lld was cancelled", json_integer_at(job, "id"));
    }
}

void show_state(const json_t *job)
{
    printf("job %lld: %s\n", json_integer_at(job, "id"), text_at(job, "state"));
}

void show_pin(const json_t *job)
{
    printf("job %lld: %s\n", json_integer_at(job, "id"),
           json_true_at(job, "pinned") ? "pinned" : "not pinned");
}

/* Its name, and what else tells it from the jobs beside it. */
static void print_description(const json_t *job)
{
    print_text(text_at(job, "name"));
    const char *separator = *text_at(job, "name") != '\0' ? " " : "";
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (json_object_get(job, "swept"), key, value) {
        fputs(separator, stdout);
        print_text(key);
        putchar('=');
        print_value(value);
        separator = " ";
    }
    if (json_is_object(json_object_get(job, "children"))) {
        printf("%s(sweep of %lld)", separator, json_integer_at(json_object_get(job, "children"), "count"));
        separator = " ";
    }
    if (json_true_at(job, "pinned")) {
        printf("%s(pinned)", separator);
    }
}

void show_jobs(const json_t *list)
{
    const json_t *const jobs = json_object_get(list, "jobs");
    printf("%8s  %-10s  %-9s  %8s  %-10s  %-20s  %12s  %10s  %s\n", "ID", "KIND", "STATE", "PROGRESS", "USER",
           "SUBMITTED", "TIME", "SIZE", "NAME");
    for (size_t i = 0; i < json_array_size(jobs); i++) {
        const json_t *const job = json_array_get(jobs, i);
        const json_t *const timings = json_object_get(job, "timings");
        const double bytes = json_number_at(job, "bytes");
        printf(
            "%8lld  %-10s  %-9s  %7.0f%%  %-10s  %.19sZ  %12s  %10s  ", json_integer_at(job, "id"),
            text_at(job, "kind"), text_at(job, "state"), (double)(int)(100 * json_number_at(job, "progress")),
            text_at(job, "user"), text_at(job, "submitted_at"),
            json_is_object(timings) ? format_duration(json_number_at(timings, "total_ms") / 1e3).text : "-",
            bytes > 0 ? format_bytes(bytes).text : "-");
        print_description(job);
        putchar('\n');
    }
}

void show_estimate(const json_t *validated)
{
    print_table("spec", json_object_get(validated, "spec"));
    if (json_integer_at(validated, "children") > 0) {
        printf("sweep  %lld jobs\n", json_integer_at(validated, "children"));
    }
    if (json_is_number(json_object_get(validated, "memory_bytes"))) {
        printf("valid: about %s of memory and %s of files\n",
               format_bytes(json_number_at(validated, "memory_bytes")).text,
               format_bytes(json_number_at(validated, "output_bytes")).text);
    } else {
        puts("valid so far: the rest is checked once the job whose file it needs has ended");
    }
}
