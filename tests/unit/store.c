#include "server/store/store.h"
#include "server/store/database.h"
#include "server/store/deletions.h"
#include "server/store/new_jobs.h"
#include "server/store/records.h"
#include "server/store/uploads.h"
#include "tests/support/checks.h"

static uv_loop_t loop;
static store *records;
static const char *heard = "";

static void set_up(void)
{
    failure why;
    uv_loop_init(&loop);
    records = store_open(&loop, scratch_path("jobs.db"), &why);
    cr_assert_not_null(records, "%s", why.detail);
}

static void hear(void *context, json_t *rows, const failure *why)
{
    (void)context;
    const char *const outcome = rows != NULL ? kept(json_dumps(rows, JSON_COMPACT)) : failure_name(why->code);
    heard = text_of("%s%s ", heard, outcome);
}

static const store_listener HEAR = {hear, NULL};

/* What the callbacks have been told since the last call. */
static const char *settle(void)
{
    while (store_is_busy(records)) {
        uv_run(&loop, UV_RUN_ONCE);
    }
    const char *const all = heard;
    heard = "";
    return all;
}

static void close_cleanly(void)
{
    store_close(records);
    uv_run(&loop, UV_RUN_DEFAULT);
    assert_count(uv_loop_close(&loop), 0);
}

static void send_sql(store_mode mode, const char *sql)
{
    store_batch *const batch = store_begin(records, mode);
    store_add(batch, sql, NULL);
    store_send(batch, HEAR);
}

Test(store, a_batch_that_fails_is_undone_and_its_neighbours_are_not, .init = set_up)
{
    send_sql(STORE_DURABLE, "INSERT INTO trash (path) VALUES ('first')");
    store_batch *const refused = store_begin(records, STORE_DURABLE);
    store_add(refused, "INSERT INTO trash (path) VALUES ('second')", NULL);
    store_guard(refused, FAIL_CONFLICT, "SELECT 'no' AS detail", NULL);
    store_send(refused, HEAR);
    send_sql(STORE_WRITE, "INSERT INTO trash (path) VALUES (NULL)");
    send_sql(STORE_WRITE, "INSERT INTO trash (path) VALUES ('last')");
    send_sql(STORE_READ, "SELECT group_concat(path) AS paths FROM trash");
    assert_text(settle(), json_text_of("[] conflict storage [] [{'paths':'first,last'}] "));
    close_cleanly();
}

Test(store, only_uploads_that_no_job_has_named_for_a_day_expire, .init = set_up)
{
    for (int i = 0; i < 3; i++) {
        uploads_add(records, "ada", 10, "digest", 0, HEAR);
    }
    const new_job job = {"life", NULL, "ada", parsed("{}"),
                         .inputs = parsed(json_text_of("[{'key':'pattern','upload':1}]"))};
    new_jobs_add(records, &job, HEAR);
    send_sql(STORE_WRITE, "UPDATE uploads SET used_at = used_at - 25 * 3600e6 WHERE id < 3");
    settle();

    deletions_expire(records, 0, 1, HEAR);
    assert_text(settle(), json_text_of("[{'id':2}] "));
    send_sql(STORE_READ, "SELECT path, bytes FROM trash, usage");
    assert_text(settle(), json_text_of("[{'path':'uploads/2','bytes':20}] "));
    close_cleanly();
}

Test(store, work_that_is_reported_again_counts_once, .init = set_up)
{
    new_jobs_add(records, &(new_job){"pi", NULL, "ada", .spec = parsed("{}")}, HEAR);
    records_note_compute(records, 1, 1, 4);
    records_note_compute(records, 1, 1, 3);
    records_note_compute(records, 1, 1, 7);
    records_note_compute(records, 1, 2, 2);
    settle();
    send_sql(STORE_READ,
             "SELECT timings ->> 'compute_ms' AS job, total(compute_ms) AS user FROM jobs, ledger");
    assert_text(settle(), json_text_of("[{'job':9000.0,'user':9000.0}] "));
    close_cleanly();
}

Test(store, a_later_format_is_refused)
{
    failure why;
    database *const newer = database_open(scratch_path("jobs.db"), &why);
    cr_assert(database_run(newer, "PRAGMA user_version = 999", NULL, NULL, &why));
    database_close(newer);
    cr_assert_null(database_open(scratch_path("jobs.db"), &why));
    assert_contains(why.detail, "format 999, from a later gpusimd");
}

Test(store, a_new_database_has_format_4_and_an_unreleased_one_is_refused)
{
    failure why;
    database *const created = database_open(scratch_path("jobs.db"), &why);
    json_t *const rows = kept_json(json_array());
    cr_assert(database_run(created, "SELECT user_version FROM pragma_user_version", NULL, rows, &why));
    assert_count(integer_at(rows, "0.user_version"), 4);

    cr_assert(database_run(created, "PRAGMA user_version = 2", NULL, NULL, &why));
    database_close(created);
    cr_assert_null(database_open(scratch_path("jobs.db"), &why));
    assert_contains(why.detail, "format 2, from an unreleased gpusimd");
}
