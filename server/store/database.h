/* One SQLite connection, with JSON for arguments and rows. Only one thread at a time may use it. */
#pragma once

#include "protocol/base/failure.h"

#include <stdint.h>

typedef struct database database;

/* Creates or migrates the tables. NULL on failure, or if the database has an unknown format. */
database *database_open(const char *path, failure *why);
void database_close(database *self);

/*
 * Runs one statement, and appends its rows to `rows` unless that is NULL. `arguments` is an array or
 * NULL; objects and arrays in it are bound as their text, and columns declared JSON TEXT come back parsed.
 */
bool database_run(database *self, const char *sql, const json_t *arguments, json_t *rows, failure *why);

/* Statements that take no arguments and give no rows, compiled each time, as some pragmas must be. */
bool database_run_script(database *self, const char *sql, failure *why);

/* Begins a transaction. If it is not `durable`, its commit survives a crash but not a power cut. */
bool database_begin(database *self, bool durable, failure *why);

/* Fails unless the disk has room for the changes in both the log and the database's own file. */
bool database_commit(database *self, failure *why);

/* Outside a transaction: moves the log's pages into the file, so that the next commit reuses the log. */
bool database_checkpoint(database *self);

int64_t database_size(database *self);

/* For the parts of SQLite that have a file of their own here. */
struct sqlite3 *database_connection(const database *self);

/* Whether that much is free on the database's disk. True if the file system does not say. */
bool database_disk_has_room(const database *self, int64_t bytes);

/* Whether the last failure was for want of disk. */
bool database_is_full(const database *self);

/* Some errors, a full disk among them, end the transaction by themselves. */
bool database_in_transaction(const database *self);
