/* Inserts new jobs and sweeps. */
#pragma once

#include "server/store/store.h"

#include <stdint.h>

/* Consecutive children of a sweep, which one commit inserts. */
typedef struct {
    int64_t first; /* the index of the first in its sweep */
    int count;
    char *text;    /* a JSON array of [spec, needs, bytes, name, inputs, submitted, swept] */
    size_t length; /* without its closing bracket */
} children_page;

typedef struct {
    const char *kind;
    const char *name;
    const char *user;
    json_t *spec; /* this and `submitted` are layers: see server/jobs/layers.h */
    json_t *submitted;
    json_t *drawn_seed;          /* for new_jobs_resolve to add to `submitted` */
    json_t *needs;               /* NULL while it waits for another job's file */
    json_t *inputs;              /* an array of {key, upload} and {key, producer, file} */
    int64_t bytes;               /* of output, with its children's */
    int64_t quota;               /* or 0 */
    const char *idempotency_key; /* this and `body_digest` may be NULL */
    const char *body_digest;

    /* Of a sweep. */
    json_t *base;
    children_page *pages;
    size_t page_count;
    int64_t child_count;
} new_job;

/* Turns the specs into text ahead of time, so that large ones do not hold up the store's thread. */
void new_job_serialise(new_job *job);

/* Frees its JSON and its pages. */
void new_job_free(new_job *job);

/*
 * new_jobs_add gives {id}. A sweep's parent reserves the ids and the quota for its children, and stays hidden
 * until every page has been added and it is published. All three fail with FAIL_CONFLICT if the idempotency
 * key has been taken or an input has been deleted.
 */
void new_jobs_add(store *self, const new_job *job, store_listener listener);
void new_jobs_add_children(store *self, int64_t parent, const children_page *page, store_listener listener);
void new_jobs_publish_sweep(store *self, int64_t id, const new_job *job, store_listener listener);

/* Gives {id, body_digest} of the job with this idempotency key, or no row. */
void new_jobs_find_key(store *self, const char *user, const char *key, store_listener listener);

/* Stores the resolved spec of a job that was waiting for another's file, unless it has ended. */
void new_jobs_resolve(store *self, int64_t id, const new_job *job, store_listener listener);
