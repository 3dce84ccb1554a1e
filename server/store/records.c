#include "server/store/records.h"

#include "protocol/base/json_text.h"
#include "server/store/deletions.h"
#include "server/store/statements.h"

#include <stdlib.h>

/* The columns that every view of a job has, in the order in which they are shown. */
#define SUMMARY                                                                                         \
    "id, kind, name, user, state, progress, attempts, version, submitted_at, started_at, finished_at, " \
    "device, warnings, error, files, timings, work, parent, children, children_done, children_failed, " \
    "children_cancelled, slurm"

/* A job's contents, with those of the sweep that it is the parent or a child of. */
#define WITH_CONTENTS                            \
    "jobs JOIN contents AS own ON own.job = id " \
    "LEFT JOIN contents AS shared ON shared.job = iif(children, id, parent)"

/* The length of what records_get_job reads from those. */
#define TEXT_BYTES                                                                              \
    "contents_bytes(id, 'spec') + contents_bytes(id, 'base') + contents_bytes(id, 'result') + " \
    "contents_bytes(shared.job, 'base')"

static void guard_quota(store_batch *batch, const char *user, int64_t bytes, int64_t quota)
{
    if (quota > 0 && bytes > 0) {
        store_guard(batch, FAIL_QUOTA,
                    "SELECT printf('this needs %,d bytes of disk, and %,d of your quota of %,d are left; "
                    "delete some jobs or uploads', ?2, max(?3 - used, 0), ?3) AS detail "
                    "FROM (SELECT coalesce(sum(bytes), 0) AS used FROM usage WHERE user = ?1) "
                    "WHERE used + ?2 > ?3",
                    json_pack("[s, I, I]", user, (json_int_t)bytes, (json_int_t)quota));
    }
}

static json_t *input_arguments(const json_t *input)
{
    return json_pack("[O, O?, O?, O?]", json_object_get(input, "key"), json_object_get(input, "upload"),
                     json_object_get(input, "producer"), json_object_get(input, "file"));
}

static void write_out(json_t **value)
{
    if (*value != NULL) {
        char *const text = json_write(*value);
        json_decref(*value);
        *value = json_string_nocheck(text);
        free(text);
    }
}

void new_job_write_out(new_job *job)
{
    write_out(&job->spec);
    write_out(&job->submitted);
    write_out(&job->base);
}

void new_job_free(new_job *job)
{
    json_decref(job->spec);
    json_decref(job->submitted);
    json_decref(job->drawn_seed);
    json_decref(job->needs);
    json_decref(job->inputs);
    json_decref(job->base);
    for (size_t i = 0; i < job->page_count; i++) {
        free(job->pages[i].text);
    }
    free(job->pages);
    *job = (new_job){0};
}

static void guard_key(store_batch *batch, const new_job *job)
{
    if (job->idempotency_key != NULL) {
        store_guard(batch, FAIL_CONFLICT,
                    "SELECT 'the key is taken' AS detail FROM jobs WHERE user = ? AND idempotency_key = ?",
                    json_pack("[s, s]", job->user, job->idempotency_key));
    }
}

/* Follows the inputs' insertion, from which on their files cannot be deleted. */
#define LOST_INPUTS_OF(readers)                                                                  \
    "SELECT key || ' is gone' AS detail FROM inputs WHERE job " readers " AND NOT EXISTS "       \
    "(SELECT 1 FROM uploads WHERE id = upload UNION ALL SELECT 1 FROM jobs WHERE id = producer " \
    "AND " IS_SHOWN ") LIMIT 1"

/* The job's id stays the last one inserted: it is the rowid of `contents`, and `inputs` has none. */
static void add_single_job(store_batch *batch, const new_job *job)
{
    store_add(batch,
              "INSERT INTO jobs (kind, name, user, version, submitted_at, needs, bytes, idempotency_key, "
              "body_digest) VALUES (?, ?, ?, '" GPUSIM_VERSION "', ?, ?, ?, ?, ?) RETURNING id",
              json_pack("[s, s?, s, I, O?, I, s?, s?]", job->kind, job->name, job->user,
                        clock_microseconds_since_1970(), job->needs, (json_int_t)job->bytes,
                        job->idempotency_key, job->body_digest));
    store_add(batch, "INSERT INTO contents (job, spec, base) VALUES (last_insert_rowid(), ?, ?)",
              json_pack("[O, O?]", job->spec, job->submitted));
    for (size_t i = 0; i < json_array_size(job->inputs); i++) {
        store_add(batch, "INSERT INTO inputs VALUES (last_insert_rowid(), ?, ?, ?, ?)",
                  input_arguments(json_array_get(job->inputs, i)));
    }
    if (json_array_size(job->inputs) > 0) {
        store_guard(batch, FAIL_CONFLICT, LOST_INPUTS_OF("= last_insert_rowid()"), NULL);
    }
}

/* It holds its children's bytes until they are added. */
static void add_parent(store_batch *batch, const new_job *job)
{
    store_add(batch,
              "INSERT INTO jobs (state, kind, name, user, version, submitted_at, bytes, children) "
              "VALUES (" STORING ", ?, ?, ?, '" GPUSIM_VERSION "', ?, ?, ?) RETURNING id",
              json_pack("[s, s?, s, I, I, I]", job->kind, job->name, job->user,
                        clock_microseconds_since_1970(), (json_int_t)job->bytes,
                        (json_int_t)job->child_count));
    store_add(batch, "INSERT INTO contents (job, spec, base, result) VALUES (last_insert_rowid(), ?, ?, ?)",
              json_pack("[O, O, O]", job->spec, job->base, job->submitted));
    store_add(batch, "UPDATE sqlite_sequence SET seq = seq + ? WHERE name = 'jobs'", just(job->child_count));
}

void records_add_job(store *self, const new_job *job, store_listener listener)
{
    store_batch *const batch = store_begin(self, STORE_DURABLE);
    guard_key(batch, job);
    guard_quota(batch, job->user, job->bytes, job->quota);
    if (job->child_count > 0) {
        add_parent(batch, job);
    } else {
        add_single_job(batch, job);
    }
    store_send(batch, listener);
}

/* It need not be durable: the commit that shows the sweep syncs all that came before. */
void records_add_children(store *self, int64_t parent, const children_page *page, store_listener listener)
{
    const json_int_t first = parent + 1 + page->first;
    json_t *const arguments = json_pack("[I, I, I, o]", (json_int_t)parent, first, first + page->count - 1,
                                        json_string_nocheck(page->text));
    store_batch *const batch = store_begin(self, STORE_WRITE);
    store_add(batch,
              "INSERT INTO jobs (id, parent, kind, user, version, submitted_at, needs, bytes, name) "
              "SELECT ?2 + key, ?1, kind, user, version, submitted_at, value ->> 1, value ->> 2, value ->> 3 "
              "FROM jobs, json_each(?4) WHERE jobs.id = ?1",
              json_incref(arguments));
    store_add(
        batch,
        "INSERT INTO contents (job, spec, base) SELECT ?2 + key, value ->> 0, value ->> 5 FROM json_each(?4)",
        json_incref(arguments));
    store_add(batch,
              "INSERT INTO inputs SELECT ?2 + child.key, input.value ->> 'key', input.value ->> 'upload', "
              "input.value ->> 'producer', input.value ->> 'file' "
              "FROM json_each(?4) AS child, json_each(child.value, '$[4]') AS input",
              json_incref(arguments));
    store_guard(batch, FAIL_CONFLICT, LOST_INPUTS_OF("BETWEEN ?2 AND ?3"), json_incref(arguments));
    store_add(batch,
              "UPDATE jobs SET bytes = bytes - (SELECT sum(bytes) FROM jobs WHERE id BETWEEN ?2 AND ?3) "
              "WHERE id = ?1",
              arguments);
    store_send_bulk(batch, page->count, listener);
}

void records_show_sweep(store *self, int64_t id, const new_job *job, store_listener listener)
{
    store_batch *const batch = store_begin(self, STORE_DURABLE);
    guard_key(batch, job);
    store_add(batch, "UPDATE jobs SET state = 'queued', idempotency_key = ?2, body_digest = ?3 WHERE id = ?1",
              json_pack("[I, s?, s?]", (json_int_t)id, job->idempotency_key, job->body_digest));
    store_send(batch, listener);
}

void records_find_key(store *self, const char *user, const char *key, store_listener listener)
{
    send_one(self, STORE_READ, "SELECT id, body_digest FROM jobs WHERE user = ? AND idempotency_key = ?",
             json_pack("[s, s]", user, key), listener);
}

/* `named` has the columns of `inputs`. */
#define LOOK_UP(named)                                                                                   \
    "SELECT named.*, coalesce(uploads.user, jobs.user) AS user, kind, state, attempts, children, files " \
    "FROM (" named ") AS named LEFT JOIN uploads ON uploads.id = upload "                                \
    "LEFT JOIN jobs ON jobs.id = producer AND " IS_SHOWN

void records_find_inputs(store *self, json_t *references, store_listener listener)
{
    store_batch *const batch = store_begin(self, STORE_READ);
    for (size_t i = 0; i < json_array_size(references); i++) {
        store_add(batch, LOOK_UP("SELECT ? AS key, ? AS upload, ? AS producer, ? AS file"),
                  input_arguments(json_array_get(references, i)));
    }
    store_send(batch, listener);
}

void records_find_inputs_of(store *self, const int64_t *ids, int count, store_listener listener)
{
    store_batch *const batch = store_begin(self, STORE_READ);
    for (int i = 0; i < count; i++) {
        store_add(batch, LOOK_UP("SELECT * FROM inputs WHERE job = ?"), just(ids[i]));
    }
    store_send(batch, listener);
}

void records_resolve_job(store *self, int64_t id, const new_job *job, store_listener listener)
{
    /* Durable, since the spec may now hold a seed that was drawn for it. */
    store_batch *const batch = store_begin(self, STORE_VITAL);
    store_guard(batch, FAIL_CONFLICT,
                "SELECT 'the job has ended' AS detail FROM jobs WHERE id = ? AND finished_at IS NOT NULL",
                just(id));
    guard_quota(batch, job->user, job->bytes, job->quota);
    store_add(batch, "UPDATE jobs SET needs = ?2, bytes = ?3 WHERE id = ?1",
              json_pack("[I, O, I]", (json_int_t)id, job->needs, (json_int_t)job->bytes));
    store_add(batch,
              "UPDATE contents SET spec = ?2, base = iif(?3 IS NULL, base, json_set(base, '$.seed', ?3)) "
              "WHERE job = ?1",
              json_pack("[I, O, O?]", (json_int_t)id, job->spec, job->drawn_seed));
    store_send(batch, listener);
}

void records_load_order(store *self, int64_t id, store_listener listener)
{
    store_batch *const batch = store_begin(self, STORE_READ);
    store_add(batch,
              "SELECT CAST(own.spec AS TEXT) AS spec, CAST(shared.base AS TEXT) AS base FROM " WITH_CONTENTS
              " WHERE id = ?",
              just(id));
    store_add(batch,
              "SELECT key, upload, producer, file, attempts FROM inputs LEFT JOIN jobs ON id = producer "
              "WHERE job = ?",
              just(id));
    store_send(batch, listener);
}

void records_start_sweep(store *self, int64_t id)
{
    send_one(self, STORE_WRITE,
             "UPDATE jobs SET state = 'running', attempts = 1, started_at = coalesce(started_at, ?2) "
             "WHERE id = ?1",
             json_pack("[I, I]", (json_int_t)id, clock_microseconds_since_1970()), NOBODY);
}

void records_start_job(store *self, int64_t id, int attempt, json_t *device, int64_t started_at)
{
    send_one(self, STORE_WRITE,
             "UPDATE jobs SET state = 'running', attempts = ?2, device = ?3, started_at = ?4, "
             "version = '" GPUSIM_VERSION "' WHERE id = ?1",
             json_pack("[I, i, o, I]", (json_int_t)id, attempt, device, (json_int_t)started_at), NOBODY);
}

void records_note_progress(store *self, int64_t id, double progress, double run_seconds)
{
    send_one(self, STORE_WRITE, "UPDATE jobs SET progress = ?2, run_s = ?3 WHERE id = ?1",
             json_pack("[I, f, f]", (json_int_t)id, progress, run_seconds), NOBODY);
}

void records_note_warning(store *self, int64_t id, json_t *warning)
{
    send_one(self, STORE_WRITE, "UPDATE jobs SET warnings = ?2 WHERE id = ?1",
             json_pack("[I, [O]]", (json_int_t)id, warning), NOBODY);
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
    store_add(batch, DISCARD_ATTEMPT " WHERE id = ?", just(id));
    store_add(batch, REQUEUE ", progress = ?2, run_s = ?3 WHERE id = ?1",
              json_pack("[I, f, f]", (json_int_t)id, progress, run_seconds));
    store_send(batch, NOBODY);
}

void records_end_job(store *self, int64_t id, json_t *outcome, bool is_one_of_many, store_listener listener)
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
        "files = coalesce(?7, files), timings = ?8, "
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
    if (json_true_at(outcome, "untidy")) {
        store_add(batch, "INSERT INTO trash (path) VALUES ('jobs/' || ? || ?)",
                  json_pack("[I, s]", (json_int_t)id, json_array_size(files) > 0 ? "/checkpoint" : ""));
        /* On a cluster, an attempt's folder is left alone while a node might still be writing in it. */
        store_add(
            batch,
            "WITH RECURSIVE earlier (attempt) AS (SELECT attempts - 1 FROM jobs WHERE id = ?1 UNION ALL "
            "SELECT attempt - 1 FROM earlier WHERE attempt > 1) "
            "INSERT INTO trash (path) SELECT printf('jobs/%d/%d', ?1, attempt) "
            "FROM earlier WHERE attempt > 0",
            just(id));
    }
    if (is_one_of_many) {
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
             "FROM " WITH_CONTENTS " WHERE id = ? AND " IS_SHOWN " AND " TEXT_BYTES " <= ?",
             json_pack("[I, I]", (json_int_t)id, (json_int_t)max_text_bytes), listener);
}

void records_get_summary(store *self, int64_t id, store_listener listener)
{
    send_one(self, STORE_READ,
             "SELECT " SUMMARY ", " TEXT_BYTES " AS text_bytes FROM " WITH_CONTENTS
             " WHERE id = ? AND " IS_SHOWN,
             just(id), listener);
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
             "SELECT user, kind, state, attempts, children, files FROM jobs WHERE id = ? AND " IS_SHOWN,
             just(id), listener);
}

/* Only the condition that is spelt out, outside an OR, is looked up in an index. */
#define LIST(indexed)                                                                        \
    "SELECT " SUMMARY " FROM jobs WHERE " indexed " id < ?4 AND (?1 IS NULL OR state = ?1) " \
    "AND (?2 IS NULL OR kind = ?2) AND (?3 IS NULL OR user = ?3) AND " IS_SHOWN " ORDER BY id DESC LIMIT ?5"

void records_list_jobs(store *self, const job_filter *filter, store_listener listener)
{
    const char *sql = LIST("");
    if (filter->parent != 0) {
        sql = LIST("parent = ?6 AND");
    } else if (filter->state != NULL) {
        sql = LIST("state = ?1 AND");
    } else if (filter->user != NULL) {
        sql = LIST("user = ?3 AND");
    } else if (filter->kind != NULL) {
        sql = LIST("kind = ?2 AND");
    }
    send_one(self, STORE_READ, sql,
             json_pack("[s?, s?, s?, I, I, I]", filter->state, filter->kind, filter->user,
                       (json_int_t)filter->before, (json_int_t)filter->limit, (json_int_t)filter->parent),
             listener);
}

void records_add_upload(store *self, const char *user, int64_t bytes, int64_t quota, store_listener listener)
{
    store_batch *const batch = store_begin(self, STORE_DURABLE);
    guard_quota(batch, user, bytes, quota);
    store_add(batch, "INSERT INTO uploads (user, bytes, used_at) VALUES (?, ?, ?) RETURNING id",
              json_pack("[s, I, I]", user, (json_int_t)bytes, clock_microseconds_since_1970()));
    store_send(batch, listener);
}

void records_list_uploads(store *self, const char *scope, store_listener listener)
{
    send_one(self, STORE_READ,
             "SELECT id, user, bytes, used_at FROM uploads WHERE ?1 IS NULL OR user = ?1 "
             "ORDER BY id DESC LIMIT 10000",
             json_pack("[s?]", scope), listener);
}

void records_check_quota(store *self, const char *user, int64_t bytes, int64_t quota, store_listener listener)
{
    store_batch *const batch = store_begin(self, STORE_READ);
    guard_quota(batch, user, bytes, quota);
    store_send(batch, listener);
}

void records_check_room(store *self, const char *user, int64_t bytes, int64_t quota, store_listener listener)
{
    store_batch *const batch = store_begin(self, STORE_DURABLE); /* which a full disk refuses */
    guard_quota(batch, user, bytes, quota);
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
              just(id));
    return store_send_and_wait(batch, why);
}
