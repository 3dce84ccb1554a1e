/* Fields of a CSV file, as in RFC 4180. */
#pragma once

#include <jansson.h>
#include <stdio.h>

/* Text that a spreadsheet would run as a formula gets an apostrophe before it. */
void csv_write_text(FILE *file, const char *text);

/* Nothing for NULL or null, and JSON for what is not a string. */
void csv_write_value(FILE *file, const json_t *value);
