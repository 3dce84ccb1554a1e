#include "server/store/snapshot.h"

#include "protocol/base/json_text.h"
#include "protocol/base/memory.h"
#include "server/store/database.h"
#include "server/store/statements.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Each gives {id, path} for a page of the rows after an id. A job may have several paths, or a null one. */
static const char *const FILE_QUERIES[] = {
    "SELECT page.id, iif(value IS NULL, NULL, printf('jobs/%d/%d/%s', page.id, attempts, value ->> 'name')) "
    "AS path "
    "FROM (SELECT id, attempts, files FROM jobs WHERE id > ? ORDER BY id LIMIT " PAGE ") AS page "
    "LEFT JOIN json_each(files) ORDER BY page.id",
    "SELECT id, 'uploads/' || id AS path FROM uploads WHERE id > ? ORDER BY id LIMIT " PAGE,
};

typedef struct {
    int from; /* descriptors of the state directory and the snapshot */
    int to;
    const atomic_bool *stopping;
} linker;

/* Unlike folder_create, this leaves the syncing to one call at the end. */
static bool create_parents(int root, const char *path, failure *why)
{
    bool created = true;
    for (const char *slash = strchr(path, '/'); slash != NULL && created; slash = strchr(slash + 1, '/')) {
        char *const parent = must_format("%.*s", (int)(slash - path), path);
        created = mkdirat(root, parent, 0777) == 0 || errno == EEXIST ||
                  fail_errno(why, "cannot create %s", parent);
        free(parent);
    }
    return created;
}

/* An upload has its row a moment before its file, and is acknowledged only with both, so one may be missing.
 */
static bool link_file(const linker *self, const char *path, failure *why)
{
    return create_parents(self->to, path, why) &&
           (linkat(self->from, path, self->to, path, 0) == 0 || errno == ENOENT ||
            fail_errno(why, "cannot make a hard link to %s", path));
}

static bool link_page(const linker *self, const json_t *rows, failure *why)
{
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const char *const path = json_string_at(json_array_get(rows, i), "path");
        if (path != NULL && !link_file(self, path, why)) {
            return false;
        }
    }
    return !*self->stopping || fail(why, FAIL_UNAVAILABLE, NULL, "the daemon is stopping");
}

static bool link_listed(const linker *self, database *copy, const char *query, failure *why)
{
    int64_t last_id = 0;
    bool linked = true;
    do {
        json_t *const arguments = one_argument(last_id);
        json_t *const rows = json_array();
        linked = database_run(copy, query, arguments, rows, why) && link_page(self, rows, why);
        last_id = json_integer_at(json_array_get(rows, json_array_size(rows) - 1), "id");
        json_decref(rows);
        json_decref(arguments);
    } while (linked && last_id > 0);
    return linked;
}

static bool fill(const linker *self, const char *folder, failure *why)
{
    char *const path = must_format("%s/jobs.db", folder);
    database *const copy = database_open(path, why);
    free(path);
    if (copy == NULL) {
        return false;
    }
    /* Slurm will have forgotten these jobs by the time of a restore, so they are then submitted afresh. */
    bool filled = database_run_script(
        copy, "UPDATE jobs SET submission = NULL, task = NULL WHERE submission IS NOT NULL", why);
    for (size_t i = 0; i < COUNT_OF(FILE_QUERIES); i++) {
        filled = filled && link_listed(self, copy, FILE_QUERIES[i], why);
    }
    database_close(copy);
    return filled && (syncfs(self->to) == 0 || fail_errno(why, "cannot sync %s", folder));
}

bool snapshot_complete(const folders *state, const char *folder, const atomic_bool *stopping, failure *why)
{
    const int flags = O_RDONLY | O_DIRECTORY | O_CLOEXEC;
    const linker self = {open(state->root, flags), open(folder, flags), stopping};
    const bool completed =
        self.from >= 0 && self.to >= 0 ? fill(&self, folder, why) : fail_errno(why, "cannot open %s", folder);
    if (self.from >= 0) {
        close(self.from);
    }
    if (self.to >= 0) {
        close(self.to);
    }
    return completed;
}
