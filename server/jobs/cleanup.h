/* Deletes the files in the store's trash and, every hour, the jobs and uploads that are due. */
#pragma once

#include "server/service.h"

typedef struct cleanup cleanup;

cleanup *cleanup_open(service *owner);

/* Once the queue has its counts. */
void cleanup_start(cleanup *self);
void cleanup_close(cleanup *self);

/* Returns at once. It sees the trash of every batch sent so far. */
void cleanup_empty_trash(cleanup *self);

/* To be told of the rows of every batch that deletes jobs or uploads. */
void cleanup_note_deleted(cleanup *self, const json_t *rows);

/* Deletes the rows of a hidden sweep. `then` follows even if the rest has to be left for later. */
void cleanup_purge_sweep(cleanup *self, int64_t id, service_task *then, void *context);
