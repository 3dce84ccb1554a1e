#include "server/store/new_jobs.h"

#include "protocol/base/json_text.h"
#include "server/store/inputs.h"
#include "server/store/quota.h"
#include "server/store/statements.h"

#include <stdlib.h>

static void serialise(json_t **value)
{
    if (*value != NULL) {
        char *const text = json_write(*value);
        json_decref(*value);
        *value = json_string_nocheck(text);
        free(text);
    }
}

void new_job_serialise(new_job *job)
{
    serialise(&job->spec);
    serialise(&job->submitted);
    serialise(&job->base);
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

/* Finds an input that was deleted after validation. Run it after the insert, which blocks later deletions. */
#define LOST_INPUTS_OF(readers)                                                                  \
    "SELECT key || ' is gone' AS detail FROM inputs WHERE job " readers " AND NOT EXISTS "       \
    "(SELECT 1 FROM uploads WHERE id = upload UNION ALL SELECT 1 FROM jobs WHERE id = producer " \
    "AND " IS_VISIBLE ") LIMIT 1"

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

/* The parent holds its children's share of the quota until they are added. */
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
    store_add(batch, "UPDATE sqlite_sequence SET seq = seq + ? WHERE name = 'jobs'",
              one_argument(job->child_count));
}

void new_jobs_add(store *self, const new_job *job, store_listener listener)
{
    store_batch *const batch = store_begin(self, STORE_DURABLE);
    guard_key(batch, job);
    quota_guard(batch, job->user, job->bytes, job->quota);
    if (job->child_count > 0) {
        add_parent(batch, job);
    } else {
        add_single_job(batch, job);
    }
    store_send(batch, listener);
}

/* It need not be durable: the commit that publishes the sweep syncs all that came before. */
void new_jobs_add_children(store *self, int64_t parent, const children_page *page, store_listener listener)
{
    const json_int_t first = parent + 1 + page->first;
    json_t *const arguments = json_pack("[I, I, I, o]", (json_int_t)parent, first, first + page->count - 1,
                                        json_string_nocheck(page->text));
    store_batch *const batch = store_begin(self, STORE_WRITE);
    store_add(batch,
              "INSERT INTO jobs (id, parent, kind, user, version, submitted_at, needs, bytes, name, swept) "
              "SELECT ?2 + key, ?1, kind, user, version, submitted_at, value ->> 1, value ->> 2, value ->> "
              "3, value ->> 6 "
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

void new_jobs_publish_sweep(store *self, int64_t id, const new_job *job, store_listener listener)
{
    store_batch *const batch = store_begin(self, STORE_DURABLE);
    guard_key(batch, job);
    store_add(batch, "UPDATE jobs SET state = 'queued', idempotency_key = ?2, body_digest = ?3 WHERE id = ?1",
              json_pack("[I, s?, s?]", (json_int_t)id, job->idempotency_key, job->body_digest));
    store_send(batch, listener);
}

void new_jobs_find_key(store *self, const char *user, const char *key, store_listener listener)
{
    send_one(self, STORE_READ, "SELECT id, body_digest FROM jobs WHERE user = ? AND idempotency_key = ?",
             json_pack("[s, s]", user, key), listener);
}

void new_jobs_resolve(store *self, int64_t id, const new_job *job, store_listener listener)
{
    /* Durable, since the spec may now hold a seed that was drawn for it. */
    store_batch *const batch = store_begin(self, STORE_VITAL);
    store_guard(batch, FAIL_CONFLICT,
                "SELECT 'the job has ended' AS detail FROM jobs WHERE id = ? AND finished_at IS NOT NULL",
                one_argument(id));
    quota_guard(batch, job->user, job->bytes, job->quota);
    store_add(batch, "UPDATE jobs SET needs = ?2, bytes = ?3 WHERE id = ?1",
              json_pack("[I, O, I]", (json_int_t)id, job->needs, (json_int_t)job->bytes));
    store_add(batch,
              "UPDATE contents SET spec = ?2, base = iif(?3 IS NULL, base, json_set(base, '$.seed', ?3)) "
              "WHERE job = ?1",
              json_pack("[I, O, O?]", (json_int_t)id, job->spec, job->drawn_seed));
    store_send(batch, listener);
}
