/* The queries on jobs that are in the store. */
#pragma once

#include "server/store/store.h"

#include <stdint.h>

/* --- Running a job --- */

/* Gives {spec, base} as text, then a row for each input as folders_input takes it, with its `key`. */
void records_load_spec(store *self, int64_t id, store_listener listener);

void records_start_sweep(store *self, int64_t id);

/* Takes the reference to `device`. */
void records_start_job(store *self, int64_t id, int attempt, json_t *device, int64_t started_at);
void records_note_progress(store *self, int64_t id, double progress, double run_seconds);
void records_requeue_job(store *self, int64_t id, double progress, double run_seconds);

/*
 * Brings the `compute_ms` of a job that has not ended, and so the ledger, up to an attempt's total so far.
 * An attempt on a cluster outlives the daemon, so the next one may report the same work again.
 */
void records_note_compute(store *self, int64_t id, int attempt, double seconds);

/* A warning that shows at once and outlasts the attempt. It replaces any earlier one. */
void records_note_warning(store *self, int64_t id, json_t *warning);

/*
 * `outcome` is a worker's, or has just `state` and `error`; with `progress`, `attempts` and `has_stale_files`
 * added. That last says whether it may have files to delete. It may also have `slurm`, and a `spec` that
 * replaces the job's. Its `result` may be text. Its `compute_ms` replaces what was added so far, unless it is
 * 0. With `is_bulk`, other batches may overtake it; see store_send_bulk.
 */
void records_end_job(store *self, int64_t id, json_t *outcome, bool is_bulk, store_listener listener);

/* --- Reading a job --- */

/* Gives the job's row, with `base`, `spec`, `submitted` and `result` as text; or no row, as also if those are
 * longer than `max_text_bytes` together. */
void records_get_job(store *self, int64_t id, int64_t max_text_bytes, store_listener listener);

/* Gives the row without those, and their length as `text_bytes`; or no row. */
void records_get_summary(store *self, int64_t id, store_listener listener);

/*
 * Gives {id, state, timings, result, spec} for a page of children, in order. The result is text.
 * The spec is a layer, and is given only for a child that reads another job's file.
 */
void records_list_results(store *self, int64_t parent, int64_t after, store_listener listener);

/* Gives {user, kind, state, attempts, children, files}, or no row. */
void records_get_files(store *self, int64_t id, store_listener listener);

/* --- Pinning a job --- */

/* `scope` is as caller_scope returns it. */
void records_set_pinned(store *self, int64_t id, const char *scope, bool is_pinned, store_listener listener);

/* --- Start-up: these wait, and return their rows or NULL --- */

/* Puts the jobs that were running back in the queue, and purges hidden sweeps. Gives {state, count}. */
json_t *records_reopen(store *self, failure *why);

/* Gives a page of the queued jobs after `id`, in order, with the columns of a job_row and its needs. */
json_t *records_queued_after(store *self, int64_t id, failure *why);
