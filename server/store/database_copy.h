/* Copies the database to another file while it is in use, a few pages between commits. */
#pragma once

#include "server/store/database.h"

typedef struct database_copy database_copy;

/* `path` must not exist. NULL on failure. */
database_copy *database_copy_begin(database *source, const char *path, failure *why);

/* Takes some milliseconds, outside any transaction. Returns whether there is more to do. */
bool database_copy_step(database_copy *self);

/* Frees it. On success the file is the database as of the last step, but has not been synced. */
bool database_copy_end(database_copy *self, failure *why);
