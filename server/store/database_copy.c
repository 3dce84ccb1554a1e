#include "server/store/database_copy.h"

#include "protocol/base/memory.h"

#include <sqlite3.h>
#include <stdlib.h>

enum {
    PAGES_PER_STEP = 256
};

/* Left free, so that a copy never takes the disk from running jobs. */
static const int64_t SPARE_BYTES = 64 << 20;

struct database_copy {
    sqlite3 *destination;
    sqlite3_backup *backup;
    int status;
};

database_copy *database_copy_begin(database *source, const char *path, failure *why)
{
    if (!database_disk_has_room(source, database_size(source) + SPARE_BYTES)) {
        fail(why, FAIL_STORAGE, NULL, "the disk has no room for a copy of the job store");
        return NULL;
    }
    database_copy *const self = must_allocate(sizeof *self);
    self->status = sqlite3_open(path, &self->destination);
    if (self->status == SQLITE_OK) {
        self->status = sqlite3_exec(self->destination, "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF",
                                    NULL, NULL, NULL);
    }
    if (self->status == SQLITE_OK) {
        /* What the source's own connection writes between steps reaches the copy too. */
        self->backup = sqlite3_backup_init(self->destination, "main", database_connection(source), "main");
        self->status = sqlite3_errcode(self->destination);
    }
    return self;
}

bool database_copy_step(database_copy *self)
{
    if (self->status == SQLITE_OK) {
        self->status = sqlite3_backup_step(self->backup, PAGES_PER_STEP);
    }
    return self->status == SQLITE_OK;
}

bool database_copy_end(database_copy *self, failure *why)
{
    const int status = self->status;
    sqlite3_backup_finish(self->backup);
    sqlite3_close(self->destination);
    free(self);
    return status == SQLITE_DONE ||
           fail(why, FAIL_STORAGE, NULL, "cannot copy the job store: %s", sqlite3_errstr(status));
}
