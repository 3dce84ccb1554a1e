/*
 * Children come from the store a page at a time, and go to results.jsonl on the thread pool. Only then are
 * the columns known, since results differ in their keys, so results.csv is made from that file.
 */
#include "server/jobs/sweep_results.h"

#include "protocol/base/files.h"
#include "protocol/base/json_text.h"
#include "protocol/base/memory.h"
#include "protocol/formats/csv.h"
#include "protocol/job/sweep.h"
#include "protocol/kinds/kinds.h"
#include "server/jobs/digests.h"
#include "server/jobs/layers.h"
#include "server/store/records.h"

#include <stdlib.h>
#include <unistd.h>

/* Children can name their results freely, so a table could otherwise grow with the square of their number. */
static const int64_t MAX_RESULT_CELLS = 100000000;

typedef struct {
    const job_table *jobs;
    int64_t parent;
    sweep_results_listener listener;
    failure why;

    json_t *rows; /* that the pool is working on */
    int64_t last_id;
    json_t *base;
    json_t *spec;
    sweep sweep;
    json_t *digests;   /* of the other jobs' files that its children have read */
    json_t *completed; /* the layer of its spec with those, or NULL */
    json_t *scalars;   /* an object with the keys of the results that are columns */
    bool has_omitted_columns;
    double compute_ms;
    char *folder;
    FILE *files[2];
    json_t *listed;
} writer;

static bool open_file(writer *self, int output)
{
    char *const path = must_format("%s/%s", self->folder, SWEEP_OUTPUTS[output].name);
    self->files[output] = fopen(path, "w+e");
    free(path);
    return self->files[output] != NULL ||
           fail_errno(&self->why, "cannot write %s", SWEEP_OUTPUTS[output].name);
}

static bool sync_file(writer *self, int output)
{
    FILE *const file = self->files[output];
    if (fflush(file) != 0 || ferror(file) || fsync(fileno(file)) != 0) {
        return fail_errno(&self->why, "cannot write %s", SWEEP_OUTPUTS[output].name);
    }
    json_array_insert_new(
        self->listed, 0,
        json_pack("{s:s, s:I}", "name", SWEEP_OUTPUTS[output].name, "bytes", (json_int_t)ftello(file)));
    return true;
}

static void open_outputs(void *context)
{
    writer *const self = context;
    self->folder = folders_attempt(self->jobs->folders, self->parent, 1);
    const json_t *const stored = json_array_get(self->rows, 0);
    self->base = json_loads(json_string_at(stored, "base"), 0, NULL);
    self->spec = layer_parse_above(self->base, json_string_at(stored, "spec"));
    if (sweep_read(&self->sweep, KINDS, self->spec, &self->why) && folder_create(self->folder, &self->why) &&
        open_file(self, SWEEP_RESULTS_JSONL)) {
        open_file(self, SWEEP_RESULTS_CSV);
    }
}

/* The columns before the results. With no row, each is null. */
static json_t *leading_columns(const writer *self, const json_t *row)
{
    json_t *const line =
        json_pack("{s:O?, s:O?}", "id", json_object_get(row, "id"), "state", json_object_get(row, "state"));
    for (int axis = 0; axis < self->sweep.axis_count; axis++) {
        char *const key = must_format("spec.%s", self->sweep.axes[axis].key);
        json_object_set(line, key,
                        row != NULL
                            ? sweep_value(&self->sweep, json_integer_at(row, "id") - self->parent - 1, axis)
                            : json_null());
        free(key);
    }
    return line;
}

/* Adds each number, text and flag of an object to `scalars`, those of inner objects under dotted keys. */
/* NOLINTNEXTLINE(misc-no-recursion): no deeper than a kind's result */
static void flatten(json_t *object, const char *prefix, json_t *scalars)
{
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (object, key, value) {
        const bool is_nested = json_is_object(value);
        char *const dotted = must_format("%s%s%s", prefix, key, is_nested ? "." : "");
        if (is_nested) {
            flatten(value, dotted, scalars);
        } else if (!json_is_array(value) && !json_is_null(value)) {
            json_object_set(scalars, dotted, value);
        }
        free(dotted);
    }
}

static json_t *scalars_of(json_t *result)
{
    json_t *const scalars = json_object();
    flatten(result, "", scalars);
    return scalars;
}

static void add_columns(writer *self, json_t *result)
{
    const size_t max_columns = (size_t)(MAX_RESULT_CELLS / self->sweep.count);
    json_t *const scalars = scalars_of(result);
    for (void *entry = json_object_iter(scalars); entry != NULL;
         entry = json_object_iter_next(scalars, entry)) {
        const char *const key = json_object_iter_key(entry);
        if (json_object_size(self->scalars) < max_columns) {
            json_object_set_new(self->scalars, key, json_null());
        } else if (json_object_get(self->scalars, key) == NULL) {
            self->has_omitted_columns = true;
        }
    }
    json_decref(scalars);
}

static void write_lines(void *context)
{
    writer *const self = context;
    for (size_t i = 0; i < json_array_size(self->rows); i++) {
        const json_t *const row = json_array_get(self->rows, i);
        json_t *const result = json_loads(json_string_at(row, "result"), 0, NULL);
        json_t *const compute_ms = json_object_get(json_object_get(row, "timings"), "compute_ms");
        add_columns(self, result);
        json_t *const line = leading_columns(self, row);
        json_object_update_new(line, json_pack("{s:o?, s:O?}", "result", result, "compute_ms", compute_ms));
        char *const text = json_write(line);
        fprintf(self->files[SWEEP_RESULTS_JSONL], "%s\n", text);
        free(text);
        json_decref(line);
        digests_collect(self->digests, json_object_get(row, "spec"));
        self->compute_ms += json_number_value(compute_ms);
        self->last_id = json_integer_at(row, "id");
    }
}

/* With no line, the header. */
static void write_csv_row(const writer *self, json_t *columns, const json_t *line)
{
    FILE *const file = self->files[SWEEP_RESULTS_CSV];
    json_t *const scalars = scalars_of(json_object_get(line, "result"));
    const char *separator = "";
    for (void *column = json_object_iter(columns); column != NULL;
         column = json_object_iter_next(columns, column)) {
        const char *const key = json_object_iter_key(column);
        const bool is_result = json_object_get(self->scalars, key) != NULL;
        const json_t *const value = json_object_get(is_result ? scalars : line, key);
        fputs(separator, file);
        separator = ",";
        if (line == NULL) {
            csv_write_text(file, key);
        } else {
            csv_write_value(file, value);
        }
    }
    fputc('\n', file);
    json_decref(scalars);
}

static void write_csv(writer *self)
{
    FILE *const lines = self->files[SWEEP_RESULTS_JSONL];
    if (!sync_file(self, SWEEP_RESULTS_JSONL)) {
        return;
    }
    json_t *const columns = leading_columns(self, NULL);
    json_object_update(columns, self->scalars);
    json_object_set_new(columns, "compute_ms", json_null());
    write_csv_row(self, columns, NULL);
    rewind(lines);
    for (json_t *line = NULL; (line = json_loadf(lines, JSON_DISABLE_EOF_CHECK, NULL)) != NULL;
         json_decref(line)) {
        write_csv_row(self, columns, line);
    }
    json_decref(columns);
    if (sync_file(self, SWEEP_RESULTS_CSV)) {
        folder_sync(self->folder, &self->why);
    }
}

/* A file that was still awaited when the sweep was submitted has no digest in the parent's spec. */
static void complete_spec(writer *self)
{
    json_t *const spec = digests_added_to_sweep(self->digests, self->spec, &self->sweep);
    self->completed = layer_above(self->base, spec);
    json_decref(spec);
}

static void finish_outputs(void *context)
{
    writer *const self = context;
    write_csv(self);
    if (json_object_size(self->digests) > 0) {
        complete_spec(self);
    }
}

static json_t *warnings_of(const writer *self)
{
    if (!self->has_omitted_columns) {
        return NULL;
    }
    return json_pack("[{s:s, s:o}]", "code", "columns_omitted", "detail",
                     json_sprintf("results.csv has only the first %zu results; results.jsonl has them all",
                                  json_object_size(self->scalars)));
}

static void report_and_free(void *context)
{
    writer *const self = context;
    json_t *const summary =
        json_pack("{s:o, s:{s:f}, s:o*, s:o*}", "files", self->listed, "timings", "compute_ms",
                  self->compute_ms, "spec", self->completed, "warnings", warnings_of(self));
    self->listener.callback(self->listener.context, self->why.code == FAIL_NONE ? summary : NULL, &self->why);
    json_decref(summary);
    for (size_t i = 0; i < COUNT_OF(self->files); i++) {
        if (self->files[i] != NULL) {
            fclose(self->files[i]);
        }
    }
    sweep_free(&self->sweep);
    json_decref(self->base);
    json_decref(self->spec);
    json_decref(self->digests);
    json_decref(self->scalars);
    free(self->folder);
    free(self);
}

static void on_rows(void *context, json_t *rows, const failure *why);

static void read_next_page(void *context)
{
    writer *const self = context;
    json_decref(self->rows);
    if (self->jobs->runtime->stopping) {
        fail(&self->why, FAIL_UNAVAILABLE, NULL, "the daemon is stopping");
    }
    if (self->why.code != FAIL_NONE) {
        report_and_free(self);
    } else {
        records_list_results(self->jobs->store, self->parent, self->last_id, (store_listener){on_rows, self});
    }
}

static void on_rows(void *context, json_t *rows, const failure *why)
{
    writer *const self = context;
    self->why = *why;
    if (rows == NULL) {
        report_and_free(self);
    } else if (json_array_size(rows) == 0) {
        runtime_offload(self->jobs->runtime, finish_outputs, report_and_free, self);
    } else {
        self->rows = json_incref(rows);
        runtime_offload(self->jobs->runtime, self->folder == NULL ? open_outputs : write_lines,
                        read_next_page, self);
    }
}

void sweep_results_write(const job_table *jobs, int64_t parent, sweep_results_listener listener)
{
    writer *const self = must_allocate(sizeof *self);
    *self = (writer){jobs,
                     parent,
                     listener,
                     .last_id = parent,
                     .digests = json_object(),
                     .scalars = json_object(),
                     .listed = json_array()};
    records_load_spec(jobs->store, parent, (store_listener){on_rows, self});
}
