/* Returns the space of deleted rows to the disk. SQLite would otherwise keep it inside its file. */
#pragma once

#include "server/store/database.h"
#include "server/store/reserve.h"

#include <stdint.h>

/* Start with {db, reserve}. Only the thread that has the database may use it. */
typedef struct {
    database *db;
    reserve *reserve;
    bool has_shrunk;            /* since the last checkpoint */
    int64_t failed_rebuild_for; /* bytes in use, or 0 */
} vacuum;

/* Turns on incremental vacuum in a database that is new or from 0.1.0, unless it is too large to rebuild. */
void vacuum_open(vacuum *self);

/* Takes some milliseconds, outside any transaction. Returns whether there is more to do. */
bool vacuum_step(vacuum *self);

/* Whether the file has many free pages. One that cannot shrink can then take new rows on a full disk. */
bool vacuum_has_free_pages(const vacuum *self);
