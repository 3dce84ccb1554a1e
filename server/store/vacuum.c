#include "server/store/vacuum.h"

#include "protocol/base/json_text.h"

/* A rebuild copies all that is in use, through memory, and nothing else runs meanwhile. */
static const int64_t MAX_REBUILT_BYTES = 64 << 20;

/* Left in the file, so that it does not shrink and grow with every job, unless the disk is nearly full. */
static const int64_t SLACK_BYTES = 4 << 20;
static const int64_t NEARLY_FULL_BYTES = 64 << 20;

static const int64_t PLENTY_BYTES = 16 << 20;

typedef struct {
    int64_t used_bytes;
    int64_t free_bytes;
    bool can_shrink;
} page_usage;

static page_usage page_usage_of(database *db)
{
    json_t *const rows = json_array();
    database_run(db,
                 "SELECT (page_count - freelist_count) * page_size AS used, "
                 "freelist_count * page_size AS free, auto_vacuum "
                 "FROM pragma_page_count, pragma_freelist_count, pragma_page_size, pragma_auto_vacuum",
                 NULL, rows, &(failure){0});
    const json_t *const row = json_array_get(rows, 0);
    const page_usage found = {json_integer_at(row, "used"), json_integer_at(row, "free"),
                              json_integer_at(row, "auto_vacuum") != 0};
    json_decref(rows);
    return found;
}

/* Shrinking is itself written to the log first, so on a full disk it needs the reserve. */
static bool run_with_reserve(vacuum *self, const char *script)
{
    failure why;
    if (database_run_script(self->db, script, &why)) {
        return true;
    }
    if (!self->reserve->is_held) {
        return false;
    }
    reserve_release(self->reserve);
    return database_run_script(self->db, script, &why);
}

/* After a failure, it is tried again only when there is half as much to copy. */
static void rebuild(vacuum *self, int64_t used_bytes)
{
    const int64_t max_bytes = self->failed_rebuild_for > 0 ? self->failed_rebuild_for / 2 : MAX_REBUILT_BYTES;
    if (used_bytes <= max_bytes) {
        const bool rebuilt = run_with_reserve(self, "PRAGMA auto_vacuum = INCREMENTAL; VACUUM");
        self->failed_rebuild_for = rebuilt ? 0 : used_bytes;
        self->has_shrunk = true; /* or else the log has grown */
    }
}

/* The file is truncated at a checkpoint, and an overgrown log at the first write after one. Any write will
 * do. */
static void truncate_files(vacuum *self)
{
    if (database_checkpoint(self->db)) {
        database_run_script(self->db, "PRAGMA application_id = 0", &(failure){0});
    }
    self->has_shrunk = false;
}

void vacuum_open(vacuum *self)
{
    const page_usage found = page_usage_of(self->db);
    if (!found.can_shrink) {
        rebuild(self, found.used_bytes);
        truncate_files(self);
    }
}

static int64_t allowed_slack(const vacuum *self)
{
    return self->reserve->is_held && database_disk_has_room(self->db, NEARLY_FULL_BYTES) ? SLACK_BYTES : 0;
}

bool vacuum_step(vacuum *self)
{
    const page_usage found = page_usage_of(self->db);
    if (found.free_bytes > allowed_slack(self)) {
        if (!found.can_shrink) {
            rebuild(self, found.used_bytes);
        } else if (run_with_reserve(self, "PRAGMA incremental_vacuum(256)")) {
            self->has_shrunk = true;
            return true;
        }
    }
    if (self->has_shrunk || !self->reserve->is_held) {
        truncate_files(self);
    }
    return false;
}

bool vacuum_has_free_pages(const vacuum *self)
{
    return page_usage_of(self->db).free_bytes >= PLENTY_BYTES;
}
