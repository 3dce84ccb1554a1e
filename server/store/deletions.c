#include "server/store/deletions.h"

#include "protocol/base/clock.h"
#include "protocol/base/json_text.h"
#include "server/store/statements.h"

#include <math.h>

enum {
    EXPIRED_PER_PAGE = 100
};

#define UNFINISHED_READERS "inputs JOIN jobs AS reader ON reader.id = job AND reader.finished_at IS NULL"

/* Of the job `gone`, or of its children. */
#define READS_ITS_FILES "producer BETWEEN gone.id AND gone.id + coalesce(gone.children, 0)"

/* The inputs of each job `pinned`, and of its children. */
#define PINNED_READERS                                        \
    "pins CROSS JOIN jobs AS pinned ON pinned.id = pins.job " \
    "CROSS JOIN inputs ON inputs.job BETWEEN pinned.id AND pinned.id + coalesce(pinned.children, 0)"

#define COUNT_JOBS(ids) \
    "SELECT state, 1 AS count, iif(children, id, NULL) AS sweep FROM jobs WHERE id IN (" ids ")"
#define MARK(ids) "UPDATE jobs SET state = " DELETING ", idempotency_key = NULL WHERE id IN (" ids ")"
#define DELETE_MARKED_BUT_SWEEPS "DELETE FROM jobs WHERE state = " DELETING " AND children IS NULL"

/* A sweep and its children count as one: a pin on either keeps that child from being deleted. */
static void guard_pins(store_batch *batch, int64_t id)
{
    store_guard(batch, FAIL_CONFLICT,
                "SELECT printf('job %d is pinned; unpin it first', job) AS detail FROM jobs AS gone, pins "
                "WHERE gone.id = ? AND (job BETWEEN gone.id AND gone.id + coalesce(gone.children, 0) "
                "OR job = gone.parent) LIMIT 1",
                one_argument(id));
    store_guard(batch, FAIL_CONFLICT,
                "SELECT printf('job %d is pinned, and was made from job %d''s %s', pins.job, producer, file) "
                "AS detail "
                "FROM jobs AS gone, inputs, jobs AS reader, pins WHERE gone.id = ? AND " READS_ITS_FILES " "
                "AND reader.id = inputs.job AND pins.job IN (reader.id, reader.parent) LIMIT 1",
                one_argument(id));
}

void deletions_delete_job(store *self, int64_t id, const char *scope, store_listener listener)
{
    store_batch *const batch = store_begin(self, STORE_VITAL);
    guard_job_access(batch, id, scope);
    store_guard(batch, FAIL_CONFLICT,
                "SELECT printf('job %d is %s; cancel it first', id, state) AS detail FROM jobs "
                "WHERE id = ? AND finished_at IS NULL",
                one_argument(id));
    store_guard(batch, FAIL_CONFLICT,
                "SELECT printf('its sweep, job %d, has not ended', id) AS detail FROM jobs "
                "WHERE id = (SELECT parent FROM jobs WHERE id = ?) AND finished_at IS NULL",
                one_argument(id));
    store_guard(
        batch, FAIL_CONFLICT,
        "SELECT printf('job %d has not ended, and needs job %d''s %s', job, producer, file) AS detail "
        "FROM jobs AS gone, " UNFINISHED_READERS " WHERE gone.id = ? AND " READS_ITS_FILES " LIMIT 1",
        one_argument(id));
    guard_pins(batch, id);

    /* A sweep's spec still names the files of a child that is deleted alone, so it takes them over. */
    store_add(batch,
              "INSERT INTO inputs SELECT parent, id || '/' || key, upload, producer, file "
              "FROM inputs JOIN jobs ON id = job WHERE id = ? AND parent IS NOT NULL",
              one_argument(id));
    store_add(batch, COUNT_JOBS("?"), one_argument(id));
    store_add(batch, MARK("?"), one_argument(id));
    store_add(batch, DELETE_MARKED_BUT_SWEEPS, NULL);
    store_send(batch, listener);
}

void deletions_delete_upload(store *self, int64_t id, const char *scope, store_listener listener)
{
    store_batch *const batch = store_begin(self, STORE_VITAL);
    store_guard(batch, FAIL_FORBIDDEN,
                "SELECT printf('upload %d belongs to %s', id, user) AS detail FROM uploads "
                "WHERE id = ? AND user != ?",
                json_pack("[I, s?]", (json_int_t)id, scope));
    store_guard(
        batch, FAIL_CONFLICT,
        "SELECT printf('job %d names this upload; delete that job first', coalesce(parent, id)) AS detail "
        "FROM inputs JOIN jobs ON id = job WHERE upload = ? LIMIT 1",
        one_argument(id));
    store_add(batch, "DELETE FROM uploads WHERE id = ? RETURNING id", one_argument(id));
    store_send(batch, listener);
}

/* The pinned jobs and those whose files they read; for a child, its sweep. */
#define SPARED                                           \
    "SELECT coalesce(parent, id) FROM jobs WHERE id IN " \
    "(SELECT job FROM pins UNION SELECT producer FROM " PINNED_READERS ")"

/* Children go with their parent. */
#define EXPIRED                                                                                        \
    "SELECT id FROM jobs AS gone WHERE finished_at < ?1 AND parent IS NULL AND state != " DELETING " " \
    "AND id NOT IN (" SPARED ") "                                                                      \
    "AND NOT EXISTS (SELECT 1 FROM " UNFINISHED_READERS " WHERE " READS_ITS_FILES ") ORDER BY id LIMIT ?2"

static json_t *page_older_than(double days)
{
    const double then = (double)clock_microseconds_since_1970() - days * MICROSECONDS_A_DAY;
    return json_pack("[I, i]", (json_int_t)fmax(then, 0), EXPIRED_PER_PAGE);
}

void deletions_expire(store *self, double job_days, double upload_days, store_listener listener)
{
    store_batch *const batch = store_begin(self, STORE_VITAL);
    store_add(batch,
              "UPDATE uploads SET used_at = ? WHERE EXISTS (SELECT 1 FROM inputs WHERE upload = uploads.id)",
              one_argument(clock_microseconds_since_1970()));
    store_add(
        batch,
        "DELETE FROM uploads WHERE id IN (SELECT id FROM uploads WHERE used_at < ? LIMIT ?) RETURNING id",
        page_older_than(upload_days));
    if (job_days > 0) {
        json_t *const page = page_older_than(job_days);
        store_add(batch, COUNT_JOBS(EXPIRED), json_incref(page));
        store_add(batch, MARK(EXPIRED), page);
        store_add(batch, DELETE_MARKED_BUT_SWEEPS, NULL);
    }
    store_send_bulk(batch, EXPIRED_PER_PAGE, listener);
}

#define PAGE_OF_CHILDREN "(SELECT id FROM jobs WHERE parent = ?1 ORDER BY id LIMIT ?2)"

static store_batch *purging_batch(store *self, int64_t id)
{
    store_batch *const batch = store_begin(self, STORE_VITAL);
    json_t *const page = json_pack("[I, i]", (json_int_t)id, STORE_BULK_ROWS);
    store_add(batch, MARK("?"), one_argument(id));
    store_add(batch, "DELETE FROM jobs WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM jobs WHERE parent = ?1)",
              one_argument(id));
    store_add(batch,
              "SELECT state, count(*) AS count FROM jobs WHERE id IN " PAGE_OF_CHILDREN " GROUP BY state",
              json_incref(page));
    store_add(batch, "DELETE FROM jobs WHERE id IN " PAGE_OF_CHILDREN, page);
    return batch;
}

void deletions_purge_sweep(store *self, int64_t id, store_listener listener)
{
    store_send_bulk(purging_batch(self, id), STORE_BULK_ROWS, listener);
}

void deletions_list_marked(store *self, store_listener listener)
{
    send_one(self, STORE_READ, "SELECT id AS sweep FROM jobs WHERE state = " DELETING, NULL, listener);
}

/* Returns 0 if there is none, and -1 on failure. */
static int64_t find_hidden(store *self, failure *why)
{
    store_batch *const batch = store_begin(self, STORE_READ);
    store_add(batch, "SELECT id FROM jobs WHERE state IN " HIDDEN_STATES " LIMIT 1", NULL);
    json_t *const rows = store_send_and_wait(batch, why);
    const int64_t id = rows != NULL ? json_integer_at(json_array_get(rows, 0), "id") : -1;
    json_decref(rows);
    return id;
}

bool deletions_purge_hidden(store *self, failure *why)
{
    int64_t id = 0;
    while ((id = find_hidden(self, why)) > 0) {
        json_t *const rows = store_send_and_wait(purging_batch(self, id), why);
        if (rows == NULL) {
            return false;
        }
        json_decref(rows);
    }
    return id == 0;
}

void deletions_list_trash(store *self, store_listener listener)
{
    send_one(self, STORE_READ, "SELECT id, path FROM trash ORDER BY id LIMIT " PAGE, NULL, listener);
}

void deletions_forget_trash(store *self, int64_t last_id, store_listener listener)
{
    send_one(self, STORE_WRITE, "DELETE FROM trash WHERE id <= ?", one_argument(last_id), listener);
}
