/*
 * Children come from the store a page at a time, and go to results.jsonl on the thread pool. Only then are
 * the columns known, since results differ in their keys, so the tables are made from that file.
 */
#include "server/jobs/sweep_results.h"

#include "protocol/base/files.h"
#include "protocol/base/json_text.h"
#include "protocol/base/memory.h"
#include "protocol/job/sweep.h"
#include "protocol/kinds/kinds.h"
#include "server/jobs/digests.h"
#include "server/jobs/layers.h"
#include "server/jobs/sweep_tables.h"
#include "server/store/records.h"

#include <stdlib.h>
#include <unistd.h>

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
    result_columns columns;
    double compute_ms;
    char *folder;
    FILE *files[SWEEP_OUTPUT_COUNT];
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

static void sync_file(writer *self, int output)
{
    FILE *const file = self->files[output];
    if (file == NULL) {
        return;
    }
    if (fflush(file) != 0 || ferror(file) || fsync(fileno(file)) != 0) {
        fail_errno(&self->why, "cannot write %s", SWEEP_OUTPUTS[output].name);
        return;
    }
    json_array_append_new(self->listed, json_pack("{s:s, s:I}", "name", SWEEP_OUTPUTS[output].name, "bytes",
                                                  (json_int_t)ftello(file)));
}

static void open_outputs(void *context)
{
    writer *const self = context;
    self->folder = folders_attempt(self->jobs->folders, self->parent, 1);
    const json_t *const stored = json_array_get(self->rows, 0);
    self->base = json_loads(json_string_at(stored, "base"), 0, NULL);
    self->spec = layer_parse_above(self->base, json_string_at(stored, "spec"));
    if (!sweep_read(&self->sweep, KINDS, self->spec, &self->why)) {
        return;
    }
    self->columns = result_columns_open(&self->sweep);
    if (folder_create(self->folder, &self->why) && open_file(self, SWEEP_RESULTS_JSONL) &&
        open_file(self, SWEEP_RESULTS_CSV) && sweep_has_replicates(&self->sweep)) {
        open_file(self, SWEEP_SUMMARY_CSV);
    }
}

static bool may_go_on(writer *self)
{
    if (self->jobs->runtime->stopping) {
        fail(&self->why, FAIL_UNAVAILABLE, NULL, "the daemon is stopping");
    }
    return self->why.code == FAIL_NONE;
}

/* The columns before the results. */
static json_t *leading_columns(const writer *self, const json_t *row)
{
    const int64_t child = json_integer_at(row, "id") - self->parent - 1;
    json_t *const line =
        json_pack("{s:O, s:O}", "id", json_object_get(row, "id"), "state", json_object_get(row, "state"));
    json_object_update_new(line, sweep_values_of(&self->sweep, child));
    if (sweep_has_replicates(&self->sweep)) {
        json_object_set_new(line, "replicate", json_integer(child % self->sweep.replicates.value));
    }
    return line;
}

static void write_lines(void *context)
{
    writer *const self = context;
    for (size_t i = 0; i < json_array_size(self->rows); i++) {
        const json_t *const row = json_array_get(self->rows, i);
        json_t *const result = json_loads(json_string_at(row, "result"), 0, NULL);
        json_t *const compute_ms = json_object_get(json_object_get(row, "timings"), "compute_ms");
        result_columns_add(&self->columns, result);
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

static json_t *read_line(const writer *self)
{
    return json_loadf(self->files[SWEEP_RESULTS_JSONL], JSON_DISABLE_EOF_CHECK, NULL);
}

static void write_rows(writer *self, sweep_summary *summary)
{
    FILE *const results = self->files[SWEEP_RESULTS_CSV];
    for (json_t *line = NULL; may_go_on(self) && (line = read_line(self)) != NULL; json_decref(line)) {
        if (json_integer_at(line, "id") == self->parent + 1) {
            results_write_header(results, &self->columns, line);
        }
        json_t *const cells = cells_of_result(json_object_get(line, "result"));
        results_write_row(results, &self->columns, line, cells);
        if (summary != NULL) {
            const bool is_done = job_state_named(json_string_at(line, "state")) == JOB_DONE;
            sweep_summary_add(summary, is_done ? cells : NULL);
        }
        json_decref(cells);
    }
}

static void write_tables(writer *self)
{
    /* Unlike rewind, this reports a failure to write what was buffered. */
    if (fseeko(self->files[SWEEP_RESULTS_JSONL], 0, SEEK_SET) != 0) {
        fail_errno(&self->why, "cannot write %s", SWEEP_OUTPUTS[SWEEP_RESULTS_JSONL].name);
        return;
    }
    FILE *const summary_file = self->files[SWEEP_SUMMARY_CSV];
    sweep_summary *const summary =
        summary_file != NULL ? sweep_summary_open(summary_file, &self->sweep, &self->columns) : NULL;
    write_rows(self, summary);
    sweep_summary_close(summary);
    for (int output = 0; output < SWEEP_OUTPUT_COUNT && may_go_on(self); output++) {
        sync_file(self, output);
    }
    if (may_go_on(self)) {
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
    write_tables(self);
    if (json_object_size(self->digests) > 0) {
        complete_spec(self);
    }
}

static json_t *warnings_of(const writer *self)
{
    if (!self->columns.has_omitted) {
        return NULL;
    }
    return json_pack("[{s:s, s:o}]", "code", "columns_omitted", "detail",
                     json_sprintf("results.csv has only the first %zu results; results.jsonl has them all",
                                  self->columns.max_count));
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
    result_columns_close(&self->columns);
    free(self->folder);
    free(self);
}

static void on_rows(void *context, json_t *rows, const failure *why);

static void read_next_page(void *context)
{
    writer *const self = context;
    json_decref(self->rows);
    if (!may_go_on(self)) {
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
    *self =
        (writer){jobs, parent, listener, .last_id = parent, .digests = json_object(), .listed = json_array()};
    records_load_spec(jobs->store, parent, (store_listener){on_rows, self});
}
