#include "server/api/job_document.h"

#include "protocol/base/json_text.h"
#include "protocol/base/memory.h"
#include "server/jobs/layers.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* The system's clock may have been set back in between. */
static json_t *milliseconds_between(json_int_t from, json_int_t to)
{
    return json_real(fmax((double)(to - from), 0) / 1e3);
}

static json_t *timings_of(const json_t *row)
{
    const json_int_t submitted = json_integer_at(row, "submitted_at");
    const json_int_t started = json_integer_at(row, "started_at");
    const json_int_t finished = json_integer_at(row, "finished_at");
    if (finished == 0) {
        return json_null();
    }
    const json_t *const measured = json_object_get(row, "timings");
    return json_pack("{s:o, s:f, s:f, s:f, s:o}", "queued_ms",
                     milliseconds_between(submitted, started != 0 ? started : finished), "setup_ms",
                     json_number_at(measured, "setup_ms"), "compute_ms",
                     json_number_at(measured, "compute_ms"), "output_ms",
                     json_number_at(measured, "output_ms"), "total_ms",
                     milliseconds_between(submitted, finished));
}

static void format_time(json_t *row, const char *key)
{
    const json_int_t microseconds = json_integer_at(row, key);
    if (microseconds == 0) {
        return;
    }
    const time_t seconds = (time_t)(microseconds / 1000000);
    struct tm parts;
    char text[32];
    strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%S", gmtime_r(&seconds, &parts));
    json_object_set_new(row, key, json_sprintf("%s.%03dZ", text, (int)(microseconds / 1000 % 1000)));
}

void document_format_times(json_t *row)
{
    static const char *const KEYS[] = {"submitted_at", "started_at", "finished_at",
                                       "created_at",   "used_at",    "expires_at"};
    for (size_t i = 0; i < COUNT_OF(KEYS); i++) {
        format_time(row, KEYS[i]);
    }
}

static void gather_children(json_t *row)
{
    static const char *const COLUMNS[] = {"children_done", "children_failed", "children_cancelled"};
    json_t *const counts = json_pack("{s:O}", "count", json_object_get(row, "children"));
    for (size_t i = 0; i < COUNT_OF(COLUMNS); i++) {
        json_object_set(counts, strchr(COLUMNS[i], '_') + 1, json_object_get(row, COLUMNS[i]));
        json_object_del(row, COLUMNS[i]);
    }
    if (json_integer_at(row, "children") > 0) {
        json_object_set(row, "children", counts);
    }
    json_decref(counts);
}

void document_hide_private(json_t *row)
{
    json_object_update_new(row, json_pack("{s:n, s:n, s:[], s:n, s:[], s:n, s:n, s:n, s:n, s:n, s:n, s:n}",
                                          "name", "device", "warnings", "error", "files", "work", "slurm",
                                          "waiting", "interim", "swept", "pinned", "bytes"));
}

void document_from_row(json_t *row)
{
    gather_children(row);
    json_object_set_new(row, "pinned", json_boolean(json_integer_at(row, "pinned") != 0));
    json_object_set_new(row, "timings", timings_of(row));
    document_format_times(row);
    json_object_del(row, "spec");
    json_object_del(row, "base");
    json_object_del(row, "submitted");
    json_object_del(row, "result");
}

/* The result may be megabytes, so its text is passed on without being parsed. */
char *document_write(json_t *row)
{
    const spec_texts specs = layers_to_text((stored_layers){
        json_string_at(row, "base"), json_string_at(row, "spec"), json_string_at(row, "submitted")});
    json_t *const result = json_incref(json_object_get(row, "result"));
    document_from_row(row);
    char *const summary = json_write(row);
    summary[strlen(summary) - 1] = ',';
    char *const text = must_format("%s\"submitted\":%s,\"spec\":%s,\"result\":%s}", summary, specs.submitted,
                                   specs.spec, json_is_string(result) ? json_string_value(result) : "null");
    free(summary);
    free(specs.spec);
    free(specs.submitted);
    json_decref(result);
    return text;
}
