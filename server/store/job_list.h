/* Lists of jobs, newest first, read in steps that are each short however many jobs the store holds. */
#pragma once

#include "server/store/store.h"

#include <stdint.h>

/* NULL, 0 and false match all. */
typedef struct {
    const char *state;
    const char *kind;
    const char *user;
    const char *name;   /* a part of it, in any letter case */
    const char *reader; /* `name` matches only this user's jobs, since it would reveal the others' names */
    int64_t parent;
    bool has_no_parent;
    int64_t before;
    int64_t limit;
} job_filter;

/*
 * Looks at up to `max_scanned` jobs. Gives a row for each that matches, up to the limit, and then
 * {scanned_to}: the id before which jobs remain to be looked at, or 0 if none do.
 */
void job_list_read(store *self, const job_filter *filter, int max_scanned, store_listener listener);
