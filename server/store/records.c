#include "server/store/records.h"

#include "protocol/base/json_text.h"
#include "server/store/deletions.h"
#include "server/store/statements.h"

/* A job's contents, with those of the sweep that it is the parent or a child of. */
#define WITH_CONTENTS                            \
    "jobs JOIN contents AS own ON own.job = id " \
    "LEFT JOIN contents AS shared ON shared.job = iif(children, id, parent)"

/* The length of what records_get_job reads from those. */
#define TEXT_BYTES                                                                              \
    "contents_bytes(id, 'spec') + contents_bytes(id, 'base') + contents_bytes(id, 'result') + " \
    "contents_bytes(shared.job, 'base')"

void records_load_spec(store *self, int64_t id, store_listener listener)
{
    store_batch *const batch = store_begin(self, STORE_READ);
    store_add(batch,
              "SELECT CAST(own.spec AS TEXT) AS spec, CAST(shared.base AS TEXT) AS base FROM " WITH_CONTENTS
              " WHERE id = ?",
              one_argument(id));
    store_add(batch,
              "SELECT key, upload, producer, file, attempts FROM inputs LEFT JOIN jobs ON id = producer "
              "WHERE job = ?",
              one_argument(id));
    store_send(batch, listener);
}

void records_start_sweep(store *self, int64_t id)
{
    send_one(self, STORE_WRITE,
             "UPDATE jobs SET state = 'running', attempts = 1, started_at = coalesce(started_at, ?2) "
             "WHERE id = ?1",
             json_pack("[I, I]", (json_int_t)id, clock_microseconds_since_1970()), NO_LISTENER);
}

void records_start_job(store *self, int64_t id, int attempt, json_t *device, int64_t started_at)
{
    send_one(self, STORE_WRITE,
             "UPDATE jobs SET state = 'running', attempts = ?2, device = ?3, started_at = ?4, "
             "version = '" GPUSIM_VERSION "' WHERE id = ?1",
             json_pack("[I, i, o, I]", (json_int_t)id, attempt, device, (json_int_t)started_at), NO_LISTENER);
}

void records_note_progress(store *self, int64_t id, double progress, double run_seconds)
{
    send_one(self, STORE_WRITE, "UPDATE jobs SET progress = ?2, run_s = ?3 WHERE id = ?1",
             json_pack("[I, f, f]", (json_int_t)id, progress, run_seconds), NO_LISTENER);
}

/* What `compute_ms` has of the attempt ?2 already. */
#define COUNTED_MS "iif(timings ->> 'attempt' = ?2, timings ->> 'attempt_ms', 0)"

void records_note_compute(store *self, int64_t id, int attempt, double seconds)
{
    send_one(self, STORE_WRITE,
             "UPDATE jobs SET timings = json_object('attempt', ?2, 'attempt_ms', ?3, "
             "'compute_ms', round(coalesce(timings ->> 'compute_ms', 0) + ?3 - " COUNTED_MS ", 3)) "
             "WHERE id = ?1 AND finished_at IS NULL AND ?3 > " COUNTED_MS,
             json_pack("[I, i, f]", (json_int_t)id, attempt, 1e3 * seconds), NO_LISTENER);
}

void records_note_warning(store *self, int64_t id, json_t *warning)
{
    send_one(self, STORE_WRITE, "UPDATE jobs SET warnings = ?2 WHERE id = ?1",
             json_pack("[I, [O]]", (json_int_t)id, warning), NO_LISTENER);
}

/* The outcome's warnings, ?6, after any of records_note_warning whose code they lack. */
#define FINAL_WARNINGS                                                                          \
    "iif(warnings = '[]', coalesce(?6, warnings), (SELECT json_group_array(json(value)) FROM (" \
    "SELECT value FROM json_each(warnings) "                                                    \
    "WHERE value ->> 'code' NOT IN (SELECT value ->> 'code' FROM json_each(?6)) "               \
    "UNION ALL SELECT value FROM json_each(?6))))"

#define DISCARD_ATTEMPT "INSERT INTO trash (path) SELECT printf('jobs/%d/%d', id, attempts) FROM jobs"

void records_requeue_job(store *self, int64_t id, double progress, double run_seconds)
{
    store_batch *const batch = store_begin(self, STORE_WRITE);
    store_add(batch, DISCARD_ATTEMPT " WHERE id = ?", one_argument(id));
    store_add(batch, REQUEUE ", progress = ?2, run_s = ?3 WHERE id = ?1",
              json_pack("[I, f, f]", (json_int_t)id, progress, run_seconds));
    store_send(batch, NO_LISTENER);
}

void records_end_job(store *self, int64_t id, json_t *outcome, bool is_bulk, store_listener listener)
{
    json_t *const files = json_object_get(outcome, "files");
    json_int_t bytes = 0;
    for (size_t i = 0; i < json_array_size(files); i++) {
        bytes += json_integer_at(json_array_get(files, i), "bytes");
    }
    store_batch *const batch = store_begin(self, STORE_VITAL);
    store_add(
        batch,
        "UPDATE jobs SET state = ?2, finished_at = ?3, progress = coalesce(?4, progress), "
        "error = ?5, warnings = " FINAL_WARNINGS ", "
        "files = coalesce(?7, files), timings = iif(timings IS NULL OR ?8 ->> 'compute_ms' > 0, ?8, "
        "timings), "
        "work = ?9, bytes = ?10, needs = NULL, attempts = ?11, slurm = ?12, submission = NULL, task = NULL "
        "WHERE id = ?1",
        json_pack("[I, O, I, O?, O?, O?, O?, O?, O?, I, O, O?]", (json_int_t)id,
                  json_object_get(outcome, "state"), clock_microseconds_since_1970(),
                  json_object_get(outcome, "progress"), json_object_get(outcome, "error"),
                  json_object_get(outcome, "warnings"), files, json_object_get(outcome, "timings"),
                  json_object_get(outcome, "work"), bytes, json_object_get(outcome, "attempts"),
                  json_object_get(outcome, "slurm")));
    json_t *const result = json_object_get(outcome, "result");
    if (json_is_object(result) || json_is_string(result)) {
        store_add(batch, "UPDATE contents SET result = ?2 WHERE job = ?1",
                  json_pack("[I, O]", (json_int_t)id, result));
    }
    if (json_is_object(json_object_get(outcome, "spec"))) {
        store_add(batch, "UPDATE contents SET spec = ?2 WHERE job = ?1",
                  json_pack("[I, O]", (json_int_t)id, json_object_get(outcome, "spec")));
    }
    if (json_true_at(outcome, "has_stale_files")) {
        store_add(batch, "INSERT INTO trash (path) VALUES ('jobs/' || ? || ?)",
                  json_pack("[I, s]", (json_int_t)id, json_array_size(files) > 0 ? "/checkpoint" : ""));
        /* On a cluster, an attempt's folder is left alone while a node might still be writing in it. */
        store_add(
            batch,
            "WITH RECURSIVE earlier (attempt) AS (SELECT attempts - 1 FROM jobs WHERE id = ?1 UNION ALL "
            "SELECT attempt - 1 FROM earlier WHERE attempt > 1) "
            "INSERT INTO trash (path) SELECT printf('jobs/%d/%d', ?1, attempt) "
            "FROM earlier WHERE attempt > 0",
            one_argument(id));
    }
    if (is_bulk) {
        store_send_bulk(batch, 1, listener);
    } else {
        store_send(batch, listener);
    }
}

void records_get_job(store *self, int64_t id, int64_t max_text_bytes, store_listener listener)
{
    send_one(self, STORE_READ,
             "SELECT " SUMMARY ", CAST(own.spec AS TEXT) AS spec, CAST(shared.base AS TEXT) AS base, "
             "iif(children, own.result, own.base) AS submitted, iif(children, NULL, own.result) AS result "
             "FROM " WITH_CONTENTS " WHERE id = ? AND " IS_VISIBLE " AND " TEXT_BYTES " <= ?",
             json_pack("[I, I]", (json_int_t)id, (json_int_t)max_text_bytes), listener);
}

void records_get_summary(store *self, int64_t id, store_listener listener)
{
    send_one(self, STORE_READ,
             "SELECT " SUMMARY ", " TEXT_BYTES " AS text_bytes FROM " WITH_CONTENTS
             " WHERE id = ? AND " IS_VISIBLE,
             one_argument(id), listener);
}

void records_list_results(store *self, int64_t parent, int64_t after, store_listener listener)
{
    send_one(
        self, STORE_READ,
        "SELECT id, state, timings, coalesce(CAST(own.result AS TEXT), '') AS result, chained.spec "
        "FROM jobs JOIN contents AS own ON own.job = id LEFT JOIN contents AS chained ON chained.job = id "
        "AND EXISTS (SELECT 1 FROM inputs WHERE inputs.job = id AND producer IS NOT NULL) "
        "WHERE parent = ? AND id > ? ORDER BY id LIMIT 100",
        json_pack("[I, I]", (json_int_t)parent, (json_int_t)after), listener);
}

void records_get_files(store *self, int64_t id, store_listener listener)
{
    send_one(self, STORE_READ,
             "SELECT user, kind, state, attempts, children, files FROM jobs WHERE id = ? AND " IS_VISIBLE,
             one_argument(id), listener);
}

void records_set_pinned(store *self, int64_t id, const char *scope, bool is_pinned, store_listener listener)
{
    store_batch *const batch = store_begin(self, STORE_VITAL);
    guard_job_access(batch, id, scope);
    store_add(batch, is_pinned ? "INSERT OR IGNORE INTO pins VALUES (?)" : "DELETE FROM pins WHERE job = ?",
              one_argument(id));
    store_send(batch, listener);
}

json_t *records_reopen(store *self, failure *why)
{
    if (!deletions_purge_hidden(self, why)) {
        return NULL;
    }
    store_batch *const batch = store_begin(self, STORE_VITAL);
    store_add(batch, DISCARD_ATTEMPT " WHERE state = 'running' AND children IS NULL AND submission IS NULL",
              NULL);
    store_add(batch, REQUEUE ", progress = 0 WHERE state = 'running'", NULL);
    store_add(batch, "SELECT state, count(*) AS count FROM jobs GROUP BY state", NULL);
    return store_send_and_wait(batch, why);
}

json_t *records_queued_after(store *self, int64_t id, failure *why)
{
    store_batch *const batch = store_begin(self, STORE_READ);
    store_add(batch,
              "SELECT id, user, kind, attempts, run_s, progress, needs, submission, task, parent, children, "
              "children_done, children_failed, children_cancelled, "
              "iif(children, (SELECT count(*) FROM jobs "
              "WHERE parent = queued.id AND error ->> 'code' = 'device_fault'), 0) AS faults "
              "FROM jobs AS queued WHERE state = 'queued' AND id > ? ORDER BY id LIMIT " PAGE,
              one_argument(id));
    return store_send_and_wait(batch, why);
}
