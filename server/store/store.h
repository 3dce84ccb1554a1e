/*
 * The database behind its own thread, so that the event loop never waits for the disk.
 *
 * A batch is a few statements that take effect together or not at all. Whatever batches have queued up
 * share one commit. A batch sees the effect of every batch sent before it, and a read may see later ones
 * too. Callbacks come on the loop, in the order of sending, after the commit. A bulk batch counts as sent
 * only when the thread takes it up.
 */
#pragma once

#include "protocol/base/failure.h"

#include <uv.h>

typedef struct store store;
typedef struct store_batch store_batch;

typedef enum {
    STORE_READ,
    STORE_WRITE,   /* may be lost in a power cut */
    STORE_DURABLE, /* on the disk before its callback; refused while the disk is full */
    STORE_VITAL    /* the same, but it ends or deletes something, and so may use the reserve */
} store_mode;

/* `rows` holds those of all the statements, and is NULL on failure. Neither outlives the call. */
typedef void store_callback(void *context, json_t *rows, const failure *why);

/* Called when a batch has ended. With no callback, a failure is logged. */
typedef struct {
    store_callback *callback;
    void *context;
} store_listener;

store *store_open(uv_loop_t *loop, const char *path, failure *why);

/* Only when it is not busy. */
void store_close(store *self);
bool store_is_busy(const store *self);

/* Why the store takes nothing new, or NULL. */
const char *store_error(const store *self);

/* Call periodically. While there is such an error it tries a write, to notice when the disk has room again.
 */
void store_retry_if_full(store *self);

store_batch *store_begin(store *self, store_mode mode);

/* `sql` must outlive the batch. Takes the reference to `arguments`, an array or NULL. */
void store_add(store_batch *batch, const char *sql, json_t *arguments);

/* The same, but if the query finds a row, the batch fails with `code` and that row's `detail`. */
void store_guard(store_batch *batch, failure_code code, const char *sql, json_t *arguments);

void store_send(store_batch *batch, store_listener listener);

enum {
    STORE_BULK_ROWS = 500
};

/*
 * For one page of a long task, which changes about `rows` rows. Ordinary batches overtake it, and a commit
 * includes only about STORE_BULK_ROWS rows of bulk work, which bounds how long those wait.
 */
void store_send_bulk(store_batch *batch, int rows, store_listener listener);

/* Starts returning the space of deleted rows to the disk, in small steps between commits. */
void store_shrink(store *self);

/* Copies the database to a new file, in small steps between commits; see database_copy.h. One at a time. */
void store_copy(store *self, const char *path, store_listener listener);

/* An empty batch: its callback follows those of all that have been sent. */
void store_ping(store *self, store_listener listener);

/* For start-up: runs the loop until the batch has ended, and returns its rows or NULL. */
json_t *store_send_and_wait(store_batch *batch, failure *why);
