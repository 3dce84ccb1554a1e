/* A job as users see it, from its row in the store. */
#pragma once

#include <jansson.h>

/* Changes a row, in place, into the job without `submitted`, `spec` and `result`. */
void document_from_row(json_t *row);

/* Blanks what only its owner may see. */
void document_hide_private(json_t *row);

/* Rewrites the times in a row of the store, from microseconds to RFC 3339. */
void document_format_times(json_t *row);

/* The text of the whole job, from a row of records_get_job. The caller frees it. */
char *document_write(json_t *row);
