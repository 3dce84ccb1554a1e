/*
 * Completes the check of jobs that were accepted before a file of theirs existed. It keeps a sweep's parsed
 * spec, and what was found in its files, for all the children that are to come. It needs no event loop.
 */
#pragma once

#include "server/jobs/member.h"
#include "server/store/records.h"

typedef struct {
    int64_t id;  /* of the job, or of the sweep's parent */
    json_t *row; /* of records_get_job; set by the caller, and parsed at the first check */
    json_t *base;
    json_t *document;
    sweep family;
    failure unreadable; /* why it cannot be read as a sweep, which another version accepted */
    resolver means;
    member latest;
} recheck;

recheck *recheck_open(service *owner, int64_t id);
void recheck_close(recheck *self);

/* Start with {0}. */
typedef struct {
    failure why;
    job_needs needs;
    new_job record; /* for records_resolve_job, but for `user` */
} recheck_result;

/* `id` is that of the job, or of one of the sweep's children. `means.paths` must have its files. */
void recheck_job(recheck *self, int64_t id, recheck_result *result);
