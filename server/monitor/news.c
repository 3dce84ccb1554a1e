#include "server/monitor/news.h"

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

static FILE *open_line(char text[LONGEST_LOG_LINE])
{
    FILE *const line = fmemopen(text, LONGEST_LOG_LINE, "w");
    if (line == NULL) {
        abort(); /* out of memory */
    }
    return line;
}

void news_log(const job_news *news)
{
    char text[LONGEST_LOG_LINE];
    FILE *const line = open_line(text);
    fprintf(line, "job=%" PRId64 " state=%s kind=%s", news->id, JOB_STATE_NAMES[news->state],
            news->kind->name);
    add_text(line, "user", news->who->name);
    add_count(line, "parent", news->parent);
    add_count(line, "children", news->children);
    add_count(line, "attempt", news->attempts);
    add_text(line, "device", news->device);
    add_text(line, "reason", news->reason);
    const json_t *const timings = json_object_get(news->outcome, "timings");
    if (timings != NULL) {
        fprintf(line, " compute_ms=%.3f", json_number_at(timings, "compute_ms"));
    }
    const json_t *const error = json_object_get(news->outcome, "error");
    add_text(line, "error", json_string_at(error, "code"));
    add_text(line, "detail", json_string_at(error, "detail"));
    fclose(line);
    log_line("%s", text);
}

void news_log_warning(const job_news *news, const char *code, const char *detail)
{
    char text[LONGEST_LOG_LINE];
    FILE *const line = open_line(text);
    fprintf(line, "job=%" PRId64 " warning=%s", news->id, code);
    add_text(line, "user", news->who->name);
    add_text(line, "detail", detail);
    fclose(line);
    log_line("%s", text);
}

char *news_write(const job_news *news)
{
    json_t *const event = json_pack(
        "{s:I, s:s, s:s, s:s, s:f, s:i, s:o?, s:O?}", "id", (json_int_t)news->id, "kind", news->kind->name,
        "user", news->who->name, "state", JOB_STATE_NAMES[news->state], "progress", news->progress,
        "attempts", news->attempts, "parent", news->parent != 0 ? json_integer(news->parent) : NULL, "error",
        json_object_get(news->outcome, "error"));
    char *const text = json_write(event);
    json_decref(event);
    return text;
}
