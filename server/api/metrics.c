/* GET /metrics, in Prometheus's text format. docs/monitoring.md lists them. */
#include "protocol/base/clock.h"
#include "protocol/base/json_text.h"
#include "protocol/base/memory.h"
#include "protocol/base/number.h"
#include "protocol/kinds/kinds.h"
#include "server/api/handlers.h"
#include "server/http/reply.h"
#include "server/jobs/executor.h"
#include "server/jobs/queue.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* What Prometheus calls the samples that share a name. */
typedef struct {
    FILE *out;
    const char *name;
} metric_family;

/* Ends with NULL. */
#define LABELS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define NO_LABELS ((const char *const[]){NULL})

static metric_family begin(FILE *out, const char *name, const char *type, const char *help)
{
    fprintf(out, "# HELP gpusim_%s %s.\n# TYPE gpusim_%s %s\n", name, help, name, type);
    return (metric_family){out, name};
}

static void write_label(FILE *out, const char *name, const char *value)
{
    fprintf(out, "%s=\"", name);
    for (; *value != '\0'; value++) {
        if (strchr("\\\"\n", *value) != NULL) {
            fputc('\\', out);
        }
        fputc(*value == '\n' ? 'n' : *value, out);
    }
    fputc('"', out);
}

/* `labels` has each name and then its value. */
static void write_part(metric_family metric, const char *suffix, const char *const *labels, double value)
{
    fprintf(metric.out, "gpusim_%s%s", metric.name, suffix);
    for (size_t i = 0; labels[i] != NULL; i += 2) {
        fputc(i == 0 ? '{' : ',', metric.out);
        write_label(metric.out, labels[i], labels[i + 1]);
    }
    fprintf(metric.out, "%s %s\n", labels[0] != NULL ? "}" : "", number_write_real(value).text);
}

static void sample(metric_family metric, const char *const *labels, double value)
{
    write_part(metric, "", labels, value);
}

/* `label` may be NULL. */
static void sample_histogram(metric_family metric, const char *label, const char *value,
                             const histogram *seen)
{
    for (int bound = 0; bound < HISTOGRAM_BOUNDS; bound++) {
        write_part(metric, "_bucket",
                   LABELS("le", number_write_real(HISTOGRAM_SECONDS[bound]).text, label, value),
                   (double)seen->buckets[bound]);
    }
    write_part(metric, "_bucket", LABELS("le", "+Inf", label, value), (double)seen->count);
    write_part(metric, "_sum", LABELS(label, value), seen->sum);
    write_part(metric, "_count", LABELS(label, value), (double)seen->count);
}

static void write_gauge(FILE *out, const char *name, const char *help, double value)
{
    if (isfinite(value)) {
        sample(begin(out, name, "gauge", help), NO_LABELS, value);
    }
}

static void write_daemon(FILE *out, const api_context *api)
{
    sample(begin(out, "build_info", "gauge", "The daemon's version"), LABELS("version", GPUSIM_VERSION), 1);
    write_gauge(out, "uptime_seconds", "Time since the daemon started",
                clock_seconds() - api->runtime->started_at);
    write_gauge(out, "healthy", "1 while every device has lately proved that it can run work",
                executor_is_healthy(queue_executor(api->queue), &(failure){0}));
    write_gauge(out, "paused", "1 while the daemon is paused", queue_is_paused(api->queue));
    write_gauge(out, "storage_writable", "1 while the job store takes new jobs",
                store_error(api->store) == NULL);
    const disk_space disk = folders_space(api->folders);
    write_gauge(out, "disk_available_bytes", "Free space for the state directory", disk.available);
    write_gauge(out, "disk_size_bytes", "Size of the state directory's disk", disk.total);
}

static void write_responses(FILE *out, const http_context *http)
{
    const metric_family replies = begin(out, "http_responses_total", "counter", "Replies by their status");
    for (int status = 0; status < HTTP_STATUS_LIMIT; status++) {
        if (http->responses[status] > 0) {
            sample(replies, LABELS("code", number_write_real(status).text), (double)http->responses[status]);
        }
    }
}

static void write_request_memory(FILE *out, const budget budgets[BUDGET_COUNT])
{
    int64_t held = 0;
    int64_t waiting = 0;
    for (int i = 0; i < BUDGET_COUNT; i++) {
        held += budgets[i].held;
        waiting += budgets[i].waiting_count;
    }
    write_gauge(out, "request_memory_bytes", "Memory reserved for bodies and replies", (double)held);
    write_gauge(out, "requests_waiting_for_memory", "Requests that wait for that memory", (double)waiting);
}

static void write_jobs(FILE *out, const api_context *api)
{
    const counters *const counts = &api->monitor->counts;
    metric_family metric = begin(out, "jobs", "gauge", "Stored jobs by their state");
    for (job_state state = 0; state < JOB_STATES; state++) {
        sample(metric, LABELS("state", JOB_STATE_NAMES[state]), (double)queue_counts(api->queue)[state]);
    }
    metric = begin(out, "jobs_accepted_total", "counter", "Jobs accepted, a sweep counting as its children");
    for (int kind = 0; KINDS[kind] != NULL; kind++) {
        sample(metric, LABELS("kind", KINDS[kind]->name), (double)counts->kinds[kind].accepted);
    }
    metric = begin(out, "jobs_ended_total", "counter", "Jobs ended, a sweep counting as its children");
    for (int kind = 0; KINDS[kind] != NULL; kind++) {
        for (job_state state = JOB_DONE; state < JOB_STATES; state++) {
            sample(metric, LABELS("kind", KINDS[kind]->name, "state", JOB_STATE_NAMES[state]),
                   (double)counts->kinds[kind].ended[state]);
        }
    }
    metric = begin(out, "job_compute_seconds", "histogram", "Device time of the jobs that are done");
    for (int kind = 0; KINDS[kind] != NULL; kind++) {
        sample_histogram(metric, "kind", KINDS[kind]->name, &counts->kinds[kind].compute);
    }
    metric = begin(out, "job_wait_seconds", "histogram", "Time in the queue before each start of a job");
    sample_histogram(metric, NULL, NULL, &counts->waits);
    metric = begin(out, "checkpoint_failures_total", "counter", "Checkpoints that could not be written");
    sample(metric, NO_LABELS, (double)counts->checkpoint_failures);
}

static void write_users(FILE *out, const users *all)
{
    const user *one = NULL;
    metric_family metric = begin(out, "user_jobs", "gauge", "Each user's jobs that have not ended");
    SLIST_FOREACH (one, &all->latest_first, link) {
        sample(metric, LABELS("user", one->name, "state", "queued"), (double)one->queued);
        sample(metric, LABELS("user", one->name, "state", "running"), (double)one->running);
    }
    metric = begin(out, "user_device_seconds_total", "counter", "Device time of each user's jobs");
    SLIST_FOREACH (one, &all->latest_first, link) {
        sample(metric, LABELS("user", one->name), one->device_seconds);
    }
}

/* Each shows a key of a device in /status, where that is not null. */
static const struct {
    const char *key;
    const char *name;
    const char *type;
    const char *help;
} DEVICE_METRICS[] = {
    {"healthy", "device_healthy", "gauge", "1 if the device has lately proved that it can run work"},
    {"restarts", "device_restarts_total", "counter", "Workers started in place of another"},
    {"streams", "device_streams", "gauge", "Jobs that the device can have at once"},
    {"streams_busy", "device_streams_busy", "gauge", "Jobs that the device has"},
    {"memory_total", "device_memory_size_bytes", "gauge", "The device's memory"},
    {"memory_limit", "device_memory_limit_bytes", "gauge", "The most that jobs may reserve"},
    {"memory_available", "device_memory_available_bytes", "gauge", "What other programs leave of the limit"},
    {"memory_reserved", "device_memory_reserved_bytes", "gauge", "What running jobs have reserved"},
    {"memory_used", "device_memory_used_bytes", "gauge", "What all programs use of the GPU's memory"},
    {"utilization", "device_utilization_ratio", "gauge", "Share of the time in which the GPU ran a kernel"},
    {"temperature_c", "device_temperature_celsius", "gauge", "The GPU's temperature"},
    {"power_w", "device_power_watts", "gauge", "The GPU's power"},
    {"power_limit_w", "device_power_limit_watts", "gauge", "The most power that the GPU may draw"},
};

static void write_devices(FILE *out, const json_t *devices)
{
    for (size_t row = 0; row < COUNT_OF(DEVICE_METRICS); row++) {
        const metric_family metric =
            begin(out, DEVICE_METRICS[row].name, DEVICE_METRICS[row].type, DEVICE_METRICS[row].help);
        for (size_t i = 0; i < json_array_size(devices); i++) {
            const json_t *const device = json_array_get(devices, i);
            const json_t *const value = json_object_get(device, DEVICE_METRICS[row].key);
            if (!json_is_null(value)) {
                sample(metric,
                       LABELS("backend", json_string_at(device, "backend"), "index",
                              number_write_real(json_number_at(device, "index")).text),
                       json_is_true(value) ? 1 : json_number_value(value));
            }
        }
    }
}

void handle_metrics(request *self)
{
    char *text = NULL;
    size_t length = 0;
    FILE *const out = open_memstream(&text, &length);
    if (out == NULL) {
        abort(); /* out of memory */
    }
    json_t *const devices = executor_describe_devices(queue_executor(self->api->queue));
    write_daemon(out, self->api);
    write_responses(out, self->http);
    write_request_memory(out, self->http->budgets);
    write_jobs(out, self->api);
    write_users(out, self->api->users);
    write_devices(out, devices);
    json_decref(devices);
    fclose(out);
    reply_response(self, MHD_HTTP_OK, MHD_create_response_from_buffer(length, text, MHD_RESPMEM_MUST_FREE));
    reply_header(self, MHD_HTTP_HEADER_CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8");
}
