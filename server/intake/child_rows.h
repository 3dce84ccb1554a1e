/* Packs a sweep's resolved children into the pages that the store inserts. */
#pragma once

#include "server/intake/resolve.h"
#include "server/store/new_jobs.h"

typedef struct {
    new_job *record;
    sweep shown; /* the sweep, with its values abridged for lists. Only those are its own */
} child_rows;

child_rows child_rows_open(new_job *record, const sweep *parent);
void child_rows_close(child_rows *self);

/* Appends a child to the record, whose `base` must be set. Returns the bytes of text that this added. */
size_t child_rows_add(child_rows *self, const resolved_job *child);
