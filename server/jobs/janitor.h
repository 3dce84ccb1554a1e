/* Deletes the files in the store's trash and, every hour, the jobs and uploads that are due. */
#pragma once

#include "server/service.h"

typedef struct janitor janitor;

janitor *janitor_open(service *owner);

/* Once the queue has its counts. */
void janitor_start(janitor *self);
void janitor_close(janitor *self);

/* Returns at once. It sees the trash of every batch sent so far. */
void janitor_empty_trash(janitor *self);

/* To be told of the rows of every batch that deletes jobs or uploads. */
void janitor_note_deleted(janitor *self, const json_t *rows);

/* Deletes the rows of a hidden sweep. `then` follows even if the rest has to be left for later. */
void janitor_purge_sweep(janitor *self, int64_t id, service_task *then, void *context);
