/* Deletes the files in the store's trash and, every hour, the jobs and uploads that have expired. */
#pragma once

#include "server/base/runtime.h"
#include "server/monitor/counters.h"
#include "server/store/folders.h"
#include "server/store/store.h"

typedef struct cleanup cleanup;

/* Deleted jobs are subtracted from `counts`. */
cleanup *cleanup_open(runtime *daemon, store *records, const folders *paths, counters *counts);

/* Once the stored jobs have been counted. */
void cleanup_start(cleanup *self);
void cleanup_close(cleanup *self);

/* Returns at once. It covers every batch sent to the store so far. */
void cleanup_empty_trash(cleanup *self);

/* While this is set, the files of jobs and uploads that are deleted stay on the disk. */
void cleanup_keep_files(cleanup *self, bool is_kept);

/* Call with the rows of every batch that deletes jobs or uploads. */
void cleanup_note_deleted(cleanup *self, const json_t *rows);

/* Deletes the rows of a hidden sweep. `then` is called even if the rest has to be left for later. */
void cleanup_purge_sweep(cleanup *self, int64_t id, runtime_task *then, void *context);
