#include "server/monitor/event.h"

#include "protocol/base/json_text.h"
#include "server/base/log.h"

#include <inttypes.h>
#include <stdlib.h>

/* As a JSON string, so that no text can pass for another key. */
static void add_text(FILE *line, const char *key, const char *text)
{
    if (text != NULL) {
        json_t *const value = json_string(text);
        fprintf(line, " %s=", key);
        json_dumpf(value, line, JSON_ENCODE_ANY);
        json_decref(value);
    }
}

static void add_count(FILE *line, const char *key, int64_t count)
{
    if (count > 0) {
        fprintf(line, " %s=%" PRId64, key, count);
    }
}

static FILE *open_line(char text[MAX_LOG_LINE])
{
    FILE *const line = fmemopen(text, MAX_LOG_LINE, "w");
    if (line == NULL) {
        abort(); /* out of memory */
    }
    return line;
}

void job_event_log(const job_event *event)
{
    char text[MAX_LOG_LINE];
    FILE *const line = open_line(text);
    fprintf(line, "job=%" PRId64 " state=%s kind=%s", event->id, JOB_STATE_NAMES[event->state],
            event->kind->name);
    add_text(line, "user", event->who->name);
    add_count(line, "parent", event->parent);
    add_count(line, "children", event->children);
    add_count(line, "attempt", event->attempts);
    add_text(line, "device", event->transition.device);
    add_text(line, "reason", event->transition.reason);
    const json_t *const timings = json_object_get(event->outcome, "timings");
    if (timings != NULL) {
        fprintf(line, " compute_ms=%.3f", json_number_at(timings, "compute_ms"));
    }
    const json_t *const error = json_object_get(event->outcome, "error");
    add_text(line, "error", json_string_at(error, "code"));
    add_text(line, "detail", json_string_at(error, "detail"));
    fclose(line);
    log_line("%s", text);
}

void job_event_log_warning(const job_event *event, const char *code, const char *detail)
{
    char text[MAX_LOG_LINE];
    FILE *const line = open_line(text);
    fprintf(line, "job=%" PRId64 " warning=%s", event->id, code);
    add_text(line, "user", event->who->name);
    add_text(line, "detail", detail);
    fclose(line);
    log_line("%s", text);
}

char *job_event_write(const job_event *event)
{
    json_t *const data = json_pack(
        "{s:I, s:s, s:s, s:s, s:f, s:i, s:o?, s:O?}", "id", (json_int_t)event->id, "kind", event->kind->name,
        "user", event->who->name, "state", JOB_STATE_NAMES[event->state], "progress", event->progress,
        "attempts", event->attempts, "parent", event->parent != 0 ? json_integer(event->parent) : NULL,
        "error", json_object_get(event->outcome, "error"));
    char *const text = json_write(data);
    json_decref(data);
    return text;
}
