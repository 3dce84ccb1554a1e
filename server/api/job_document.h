/* A job as users see it, from its row in the store. */
#pragma once

#include <jansson.h>

/* Changes a row, in place, into the job without `submitted`, `spec` and `result`. */
void document_from_row(json_t *row);

/* Blanks what only its owner may see. */
void document_hide_private(json_t *row);

/* Changes a time of the store's into RFC 3339's form. */
void document_format_time(json_t *row, const char *key);

/* The text of the whole job, from a row of records_get_job. The caller frees it. */
char *document_write(json_t *row);
