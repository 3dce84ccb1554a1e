/* Packs a sweep's resolved children into the pages that the store inserts. */
#pragma once

#include "server/intake/resolve.h"
#include "server/store/new_jobs.h"

/* Appends a child to `record`, whose `base` must be set. Returns the bytes of text that this added. */
size_t child_rows_add(new_job *record, const sweep *parent, const resolved_job *child);
