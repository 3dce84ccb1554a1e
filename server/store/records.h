/* The store's jobs and uploads. A `scope` is a user's name, or NULL for anyone. */
#pragma once

#include "server/store/store.h"

#include <stdint.h>

/* --- Accepting a job --- */

typedef struct {
    int64_t first; /* child, counting from 0 */
    int count;
    char *text;    /* of a list of [spec, needs, bytes, name, inputs, submitted] */
    size_t length; /* without its closing bracket */
} children_page;

typedef struct {
    const char *kind;
    const char *name;
    const char *user;
    json_t *spec; /* these two are layers, as server/jobs/layers.h has them */
    json_t *submitted;
    json_t *drawn_seed;          /* for records_resolve_job to add to that */
    json_t *needs;               /* NULL while it waits for another job's file */
    json_t *inputs;              /* an array of {key, upload} and {key, producer, file} */
    int64_t bytes;               /* with its children's */
    int64_t quota;               /* or 0 */
    const char *idempotency_key; /* these two may be NULL */
    const char *body_digest;

    /* Of a sweep. */
    json_t *base;
    children_page *pages;
    size_t page_count;
    int64_t child_count;
} new_job;

/* Turns the specs into text, so that large ones do not hold up the store's thread with that. */
void new_job_write_out(new_job *job);

/* Frees its JSON and its pages. */
void new_job_free(new_job *job);

/*
 * Gives {id}. A sweep's parent takes the ids and the quota for its children, and is hidden until each page
 * has been added and it is shown. All three fail with FAIL_CONFLICT if the key has been taken or an input has
 * gone.
 */
void records_add_job(store *self, const new_job *job, store_listener listener);
void records_add_children(store *self, int64_t parent, const children_page *page, store_listener listener);
void records_show_sweep(store *self, int64_t id, const new_job *job, store_listener listener);

/* Gives {id, body_digest}, or no row. */
void records_find_key(store *self, const char *user, const char *key, store_listener listener);

/* Gives each with its `user` if it exists, and a producer's {kind, state, attempts, children, files}. */
void records_find_inputs(store *self, json_t *references, store_listener listener);

/* The same for the inputs of stored jobs, in their order, each with its `job`. */
void records_find_inputs_of(store *self, const int64_t *ids, int count, store_listener listener);

/* Completes a job that was waiting for another's file, unless it has ended. */
void records_resolve_job(store *self, int64_t id, const new_job *job, store_listener listener);

/* --- Running it --- */

/* Gives {spec, base} as text, then a row for each input as folders_input takes it, with its `key`. */
void records_load_order(store *self, int64_t id, store_listener listener);

void records_start_sweep(store *self, int64_t id);

/* Takes the reference to `device`. */
void records_start_job(store *self, int64_t id, int attempt, json_t *device, int64_t started_at);
void records_note_progress(store *self, int64_t id, double progress, double run_seconds);
void records_requeue_job(store *self, int64_t id, double progress, double run_seconds);

/* A warning that shows at once and outlasts the attempt. It replaces any earlier one. */
void records_note_warning(store *self, int64_t id, json_t *warning);

/*
 * `outcome` is a worker's, or has just `state` and `error`; with `progress`, `attempts` and `untidy` added.
 * That last says whether it may have files to delete. It may also have `slurm`, and a `spec` that replaces
 * the job's. Its `result` may be text.
 * With `is_one_of_many`, it is sent as bulk work.
 */
void records_end_job(store *self, int64_t id, json_t *outcome, bool is_one_of_many, store_listener listener);

/* --- Showing it --- */

/* Gives the job's row, with `base`, `spec`, `submitted` and `result` as text; or no row, as also if those are
 * longer than `max_text_bytes` together. */
void records_get_job(store *self, int64_t id, int64_t max_text_bytes, store_listener listener);

/* Gives the row without those, and their length as `text_bytes`; or no row. */
void records_get_summary(store *self, int64_t id, store_listener listener);

/*
 * Gives {id, state, timings, result, spec} for a limited number of children, in order. The result is text.
 * The spec is a layer, and is given only for a child that reads another job's file.
 */
void records_list_results(store *self, int64_t parent, int64_t after, store_listener listener);

/* Gives {user, kind, state, attempts, children, files}, or no row. */
void records_get_files(store *self, int64_t id, store_listener listener);

/* NULL matches all. */
typedef struct {
    const char *state;
    const char *kind;
    const char *user;
    int64_t parent; /* or 0 */
    int64_t before;
    int64_t limit;
} job_filter;

void records_list_jobs(store *self, const job_filter *filter, store_listener listener);

/* --- Uploads --- */

/* Gives {id}. */
void records_add_upload(store *self, const char *user, int64_t bytes, int64_t quota, store_listener listener);

/* Gives {id, user, bytes, used_at} for the latest. */
void records_list_uploads(store *self, const char *scope, store_listener listener);

/* Fails with FAIL_QUOTA if so many more bytes would not be allowed. */
void records_check_quota(store *self, const char *user, int64_t bytes, int64_t quota,
                         store_listener listener);

/* The same, and with FAIL_STORAGE where a new job would. */
void records_check_room(store *self, const char *user, int64_t bytes, int64_t quota, store_listener listener);

/* --- Start-up: these wait, and return their rows or NULL --- */

/* Puts the jobs that were running back in the queue, and purges hidden sweeps. Gives {state, count}. */
json_t *records_reopen(store *self, failure *why);

/* Gives what a job_row and its needs are made of, for a limited number, in order. */
json_t *records_queued_after(store *self, int64_t id, failure *why);
