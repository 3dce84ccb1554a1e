/*
 * Deleting jobs and uploads, whose files are left in the trash. A `scope` is a user's name, or NULL for
 * anyone.
 *
 * A sweep is only marked, which hides it and its children at once. Its rows then go a page at a time.
 */
#pragma once

#include "server/store/store.h"

#include <stdint.h>

/* Gives {state, count, sweep}, where `sweep` is the id of one that is now marked, or null. */
void deletions_delete_job(store *self, int64_t id, const char *scope, store_listener listener);

/* Gives a row if there was one to delete. */
void deletions_delete_upload(store *self, int64_t id, const char *scope, store_listener listener);

/* Deletes a page of the jobs and uploads that have expired, with rows as above. A `job_days` of 0 keeps all
 * jobs. */
void deletions_expire(store *self, double job_days, double upload_days, store_listener listener);

/*
 * For a sweep that is marked, or was never stored whole: deletes a page of children, and gives their
 * {state, count}. Once none is left, it deletes the parent and gives no row.
 */
void deletions_purge_sweep(store *self, int64_t id, store_listener listener);

/* Gives {sweep} for each that is marked. */
void deletions_list_marked(store *self, store_listener listener);

/* At start-up: purges the sweeps that were being stored or deleted, and waits for that. */
bool deletions_purge_hidden(store *self, failure *why);

/* Gives {id, path} for a page of the trash, oldest first. */
void deletions_list_trash(store *self, store_listener listener);
void deletions_forget_trash(store *self, int64_t last_id, store_listener listener);
