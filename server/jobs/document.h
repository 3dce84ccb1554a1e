/* A job as users see it, from its row in the store. */
#pragma once

#include <jansson.h>

/* Changes a row, in place, into the job without `spec` and `result`. */
void document_from_row(json_t *row);

/* The text of the whole job, from a row that has `spec` and `result` as text. The caller frees it. */
char *document_write(json_t *row);
