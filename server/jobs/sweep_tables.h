/* A sweep's CSV tables, made from the lines of its results.jsonl. */
#pragma once

#include "protocol/job/sweep.h"

#include <stdio.h>

/* Results differ in their keys, so all must be seen before a header can be written. */
typedef struct {
    json_t *names; /* an object: for each column in order, whether any child has a number in it */
    size_t max_count;
    bool has_omitted;
} result_columns;

result_columns result_columns_open(const sweep *parent);
void result_columns_add(result_columns *self, json_t *result);
void result_columns_close(result_columns *self);

/* A new object with `spec.KEY` for each swept key. */
json_t *sweep_values_of(const sweep *parent, int64_t child);

/* Each number, text and flag of a result under a dotted name, such as flux.left or probes.0. */
json_t *cells_of_result(json_t *result);

/* `line` is one of results.jsonl: its keys are the columns, with the result's in the place of `result`. */
void results_write_header(FILE *file, const result_columns *columns, json_t *line);
void results_write_row(FILE *file, const result_columns *columns, json_t *line, const json_t *cells);

/* summary.csv: a row for each combination, with the mean and standard error over its replicates. */
typedef struct sweep_summary sweep_summary;

/* Writes the header. The arguments must outlive the summary. */
sweep_summary *sweep_summary_open(FILE *file, const sweep *parent, const result_columns *columns);

/* For every child in order. `cells` is NULL for one that did not end `done`. */
void sweep_summary_add(sweep_summary *self, const json_t *cells);
void sweep_summary_close(sweep_summary *self);
