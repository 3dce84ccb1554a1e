/*
 * Reads a table with a header, a row at a time, as a spreadsheet or R saves it: separated by tabs, commas or
 * semicolons, with RFC 4180's quotes. Cells lose the spaces round them, and empty rows are passed over.
 */
#pragma once

#include "protocol/formats/source.h"

typedef struct table table;

enum {
    TABLE_NO_COLUMN = -1
};

/*
 * Reads the header, which is then the current row; NULL if that fails. With `has_comments`, lines that start
 * with '#' are passed over. This call and all later ones report their failures in `why`.
 */
table *table_open(source *in, bool has_comments, failure *why);

/* False if reading a row has failed. */
bool table_close(table *self);

/* Of the header, in any letter case; or TABLE_NO_COLUMN. Fails if two columns have the heading. */
bool table_find_column(const table *self, const char *heading, int *column);

/* False at the end, and after a failure. */
bool table_next_row(table *self);

/* The cells of the current row, empty ones too. */
int table_width(const table *self);

/* Empty where the row has no such column. It lasts until the next row is read. */
const char *table_cell(const table *self, int column);

/* The same, but also empty for NA, which R writes for a missing value. */
const char *table_value(const table *self, int column);

/* Puts the line on which the current row begins before a failure already recorded. Returns false. */
bool table_blame_row(const table *self);
