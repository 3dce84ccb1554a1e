#include "server/jobs/sweep_tables.h"

#include "protocol/base/memory.h"
#include "protocol/formats/csv.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_LIST_COLUMNS = 1000
};

/* Children can name their results freely, so a table could otherwise grow with the square of their number. */
static const int64_t MAX_RESULT_CELLS = 100000000;

/* --- Columns --- */

/* A null stands for a number that is undefined. */
static bool is_short_list_of_numbers(const json_t *value)
{
    if (!json_is_array(value) || json_array_size(value) > MAX_LIST_COLUMNS) {
        return false;
    }
    for (size_t i = 0; i < json_array_size(value); i++) {
        const json_t *const item = json_array_get(value, i);
        if (!json_is_number(item) && !json_is_null(item)) {
            return false;
        }
    }
    return true;
}

/* Takes `name`. */
/* NOLINTNEXTLINE(misc-no-recursion): no deeper than a kind's result */
static void add_cells(json_t *cells, char *name, json_t *value)
{
    const char *key = NULL;
    json_t *inner = NULL;
    if (json_is_object(value)) {
        json_object_foreach (value, key, inner) {
            add_cells(cells, must_format("%s.%s", name, key), inner);
        }
    } else if (is_short_list_of_numbers(value)) {
        for (size_t i = 0; i < json_array_size(value); i++) {
            add_cells(cells, must_format("%s.%zu", name, i), json_array_get(value, i));
        }
    } else if (!json_is_array(value) && !json_is_null(value)) {
        json_object_set(cells, name, value);
    }
    free(name);
}

json_t *cells_of_result(json_t *result)
{
    json_t *const cells = json_object();
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (result, key, value) {
        add_cells(cells, must_copy(key), value);
    }
    return cells;
}

result_columns result_columns_open(const sweep *parent)
{
    return (result_columns){json_object(), (size_t)(MAX_RESULT_CELLS / parent->count), false};
}

void result_columns_add(result_columns *self, json_t *result)
{
    json_t *const cells = cells_of_result(result);
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (cells, name, value) {
        const json_t *const is_numeric = json_object_get(self->names, name);
        if (is_numeric == NULL && json_object_size(self->names) == self->max_count) {
            self->has_omitted = true;
        } else if (!json_is_true(is_numeric)) {
            json_object_set_new(self->names, name, json_boolean(json_is_number(value)));
        }
    }
    json_decref(cells);
}

void result_columns_close(result_columns *self)
{
    json_decref(self->names);
}

json_t *sweep_values_of(const sweep *parent, int64_t child)
{
    json_t *const values = json_object();
    for (int axis = 0; axis < parent->axis_count; axis++) {
        char *const name = must_format("spec.%s", parent->axes[axis].key);
        json_object_set(values, name, sweep_value(parent, child, axis));
        free(name);
    }
    return values;
}

/* --- results.csv --- */

static void write_cell(FILE *file, bool is_header, const char *name, const json_t *value)
{
    if (is_header) {
        csv_write_text(file, name);
    } else {
        csv_write_value(file, value);
    }
}

/* With no cells, the header. */
void results_write_row(FILE *file, const result_columns *columns, json_t *line, const json_t *cells)
{
    const char *separator = "";
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (line, key, value) {
        if (strcmp(key, "result") != 0) {
            fputs(separator, file);
            write_cell(file, cells == NULL, key, value);
            separator = ",";
            continue;
        }
        const char *name = NULL;
        json_t *is_numeric = NULL;
        json_object_foreach (columns->names, name, is_numeric) {
            fputs(separator, file);
            write_cell(file, cells == NULL, name, json_object_get(cells, name));
        }
    }
    fputc('\n', file);
}

void results_write_header(FILE *file, const result_columns *columns, json_t *line)
{
    results_write_row(file, columns, line, NULL);
}

/* --- summary.csv --- */

/* By Welford's method, which loses no digits where the spread is small beside the mean. */
typedef struct {
    const char *name;
    int64_t count;
    double mean;
    double squared_deviations;
} running_mean;

struct sweep_summary {
    FILE *file;
    const sweep *parent;
    int64_t children_seen;
    int64_t done; /* of the present combination */
    running_mean *means;
    size_t mean_count;
};

static void write_swept_values(const sweep_summary *self, bool is_header)
{
    json_t *const values = sweep_values_of(self->parent, is_header ? 0 : self->children_seen - 1);
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (values, name, value) {
        write_cell(self->file, is_header, name, value);
        fputc(',', self->file);
    }
    json_decref(values);
}

static void write_statistic_name(FILE *file, const char *column, const char *statistic)
{
    char *const name = must_format("%s.%s", column, statistic);
    fputc(',', file);
    csv_write_text(file, name);
    free(name);
}

sweep_summary *sweep_summary_open(FILE *file, const sweep *parent, const result_columns *columns)
{
    sweep_summary *const self = must_allocate(sizeof *self);
    *self = (sweep_summary){.file = file, .parent = parent};
    write_swept_values(self, true);
    fputc('n', file);
    const char *name = NULL;
    json_t *is_numeric = NULL;
    json_object_foreach (columns->names, name, is_numeric) {
        if (json_is_true(is_numeric)) {
            self->means = must_grow(self->means, self->mean_count, sizeof *self->means);
            self->means[self->mean_count++] = (running_mean){.name = name};
            write_statistic_name(file, name, "mean");
            write_statistic_name(file, name, "se");
        }
    }
    fputc('\n', file);
    return self;
}

/* Empty where it is not finite. */
static void write_statistic(FILE *file, double value)
{
    json_t *const number = json_real(value);
    fputc(',', file);
    csv_write_value(file, number);
    json_decref(number);
}

static void write_combination(sweep_summary *self)
{
    write_swept_values(self, false);
    fprintf(self->file, "%lld", (long long)self->done);
    for (size_t i = 0; i < self->mean_count; i++) {
        running_mean *const column = &self->means[i];
        const double count = (double)column->count;
        write_statistic(self->file, count > 0 ? column->mean : NAN);
        write_statistic(self->file, count > 1 ? sqrt(column->squared_deviations / (count - 1) / count) : NAN);
        *column = (running_mean){.name = column->name};
    }
    fputc('\n', self->file);
    self->done = 0;
}

void sweep_summary_add(sweep_summary *self, const json_t *cells)
{
    self->done += cells != NULL;
    for (size_t i = 0; i < self->mean_count; i++) {
        running_mean *const column = &self->means[i];
        const json_t *const cell = json_object_get(cells, column->name);
        if (json_is_number(cell)) {
            const double deviation = json_number_value(cell) - column->mean;
            column->count++;
            column->mean += deviation / (double)column->count;
            column->squared_deviations += deviation * (json_number_value(cell) - column->mean);
        }
    }
    self->children_seen++;
    if (self->children_seen % self->parent->replicates.value == 0) {
        write_combination(self);
    }
}

void sweep_summary_close(sweep_summary *self)
{
    if (self != NULL) {
        free(self->means);
    }
    free(self);
}
