/*
 * Finishes validating jobs that were accepted before one of their files existed. It caches a sweep's parsed
 * spec and files for the children still to come. recheck_job is safe on the thread pool.
 */
#pragma once

#include "server/intake/resolve.h"
#include "server/store/new_jobs.h"

typedef struct {
    int64_t id;  /* of the job, or of the sweep's parent */
    json_t *row; /* of records_get_job; set by the caller, and parsed at the first check */
    json_t *base;
    json_t *document;
    sweep sweep;
    failure unreadable; /* set if another version accepted a sweep that this one cannot read */
    resolve_context resolver;
    resolved_job latest;
} recheck;

recheck *recheck_open(const intake_context *intake, int64_t id);
void recheck_close(recheck *self);

/* Start with {0}. */
typedef struct {
    failure why;
    job_needs needs;
    new_job record; /* for new_jobs_resolve, but for `user` */
} recheck_result;

/* `id` is that of the job, or of one of the sweep's children. `resolver.paths` must have its files. */
void recheck_job(recheck *self, int64_t id, recheck_result *result);
