/* Gives the disk back the room of deleted rows, which SQLite would otherwise keep inside its file. */
#pragma once

#include "server/store/database.h"
#include "server/store/reserve.h"

#include <stdint.h>

/* Start with {data, room}. Only the thread that has the database may use it. */
typedef struct {
    database *data;
    reserve *room;
    bool has_shrunk;            /* since the last checkpoint */
    int64_t failed_rebuild_for; /* bytes in use, or 0 */
} shrinker;

/* Makes a database that is new, or that 0.1.0 made, able to shrink, unless it holds too much for that. */
void shrinker_open(shrinker *self);

/* Takes some milliseconds, outside any transaction. Returns whether there is more to do. */
bool shrinker_step(shrinker *self);

/* Whether the file has plenty of room within it, as one that cannot shrink may have on a full disk. */
bool shrinker_sees_room_inside(const shrinker *self);
