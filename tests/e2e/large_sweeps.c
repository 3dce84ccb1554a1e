/*
 * A large sweep is stored, cancelled and deleted in steps, between which other users are served. A test that
 * misses such a step, as on a busy machine, tries again; work done in one piece could never be caught
 * halfway.
 */
#include "tests/e2e/e2e.h"

#include <sqlite3.h>

enum {
    CHILDREN = 8000
};

static const char *ada;
static const char *bob;

static void set_up(void)
{
    ask((question){.body = blob_of(""), .socket = SOCKET}, "/v1/pause");
    ada = token_for("ada");
    bob = token_for("bob");
}

static const char *large_sweep(void)
{
    return json_text_of("{'kind':'pi','sweep':{'seed':{'from':1,'to':%d}}}", CHILDREN);
}

static int send_as_ada(const char *method_and_path, const char *body)
{
    return send_raw(text_of("%s HTTP/1.1\r\nHost: localhost\r\n%s\r\nIdempotency-Key: key-%d\r\n"
                            "Content-Length: %zu\r\n\r\n%s",
                            method_and_path, ada, (int)random_between(0, 1000000000), strlen(body), body));
}

/* Takes a job of Bob's through the store twice, and leaves nothing of it. Returns its id. */
static int64_t serve_bob(void)
{
    const int64_t id = integer_at(ask_as(bob, POST(KNOWN_PI), "/v1/jobs").json, "id");
    assert_state(ask_as(bob, POST(""), text_of("/v1/jobs/%" PRId64 "/cancel", id)).json, "cancelled");
    assert_count(ask_as(bob, DELETE, text_of("/v1/jobs/%" PRId64, id)).status, 204);
    return id;
}

static int64_t count_in(const char *state)
{
    return integer_at(get_status(), text_of("jobs.%s", state));
}

static int send_cancel(int64_t id)
{
    return send_as_ada(text_of("POST /v1/jobs/%" PRId64 "/cancel", id), "");
}

static int send_delete(int64_t id)
{
    return send_as_ada(text_of("DELETE /v1/jobs/%" PRId64, id), "");
}

static bool ada_sees_no_job(void)
{
    return json_array_size(at(ask_as(ada, GET, "/v1/jobs?user=ada&limit=1").json, "jobs")) == 0;
}

/* Returns once Bob has been served with an id past the sweep's, while Ada has no job yet. */
static int catch_storing(int64_t *parent)
{
    for (;; pause_briefly("a sweep to be caught while it is stored")) {
        *parent = serve_bob() + 1;
        const int submitter = send_as_ada("POST /v1/jobs", large_sweep());
        while (serve_bob() == *parent) {
            ++*parent;
        }
        if (ada_sees_no_job()) {
            return submitter;
        }
        assert_contains(read_raw(submitter), "HTTP/1.1 202");
        assert_contains(read_raw(send_cancel(*parent)), "HTTP/1.1 200");
        assert_contains(read_raw(send_delete(*parent)), "HTTP/1.1 204");
    }
}

/* Whether Bob is served after the count of cancelled jobs has left `from`, and before it reaches `to`. */
static bool bob_is_served_between(int64_t from, int64_t to)
{
    while (count_in("cancelled") == from) {
        /* With no pause, since the next step is due at once. */
    }
    serve_bob();
    return llabs(count_in("cancelled") - to) > 1;
}

static int64_t submit_large_sweep(void)
{
    return integer_at(ask_as(ada, POST(large_sweep()), "/v1/jobs").json, "id");
}

/* The daemon must be stopped. */
static int64_t stored_rows(void)
{
    sqlite3 *store = NULL;
    sqlite3_stmt *query = NULL;
    assert_count(sqlite3_open(daemon_file("jobs.db"), &store), SQLITE_OK);
    sqlite3_prepare_v2(store, "SELECT count(*) FROM contents", -1, &query, NULL);
    assert_count(sqlite3_step(query), SQLITE_ROW);
    const int64_t count = sqlite3_column_int64(query, 0);
    sqlite3_finalize(query);
    sqlite3_close(store);
    return count;
}

/* Kills the daemon, and returns how many jobs the next one has, in sight and in its store alike. */
static int64_t jobs_after_a_kill(void)
{
    daemon_signal(SIGKILL);
    daemon_start(WORDS(WITH_USERS));
    const int64_t counted = count_in("queued") + count_in("cancelled");
    daemon_stop();
    assert_count(stored_rows(), counted);
    daemon_start(WORDS(WITH_USERS));
    return counted;
}

DAEMON_TEST(large_sweeps, others_are_served_while_one_is_stored_and_then_it_is_whole, WORDS(WITH_USERS))
{
    set_up();
    int64_t parent = 0;
    const int submitter = catch_storing(&parent);
    assert_contains(read_raw(submitter), text_of("{\"id\":%" PRId64 ",", parent));

    const json_t *const listed =
        at(ask_as(ada, GET, text_of("/v1/jobs?parent=%" PRId64 "&limit=10000", parent)).json, "jobs");
    assert_count(json_array_size(listed), CHILDREN);
    for (size_t i = 0; i < CHILDREN; i++) {
        assert_count(integer_at(json_array_get(listed, i), "id"), parent + CHILDREN - (int64_t)i);
    }
    assert_count(json_array_size(at(ask_as(ada, GET, "/v1/jobs?limit=777").json, "jobs")), 777);
    assert_count(
        integer_at(ask_as(ada, GET, text_of("/v1/jobs/%" PRId64, parent + CHILDREN)).json, "spec.seed"),
        CHILDREN);
}

DAEMON_TEST(large_sweeps, a_kill_while_one_is_stored_leaves_it_whole_or_absent, WORDS(WITH_USERS))
{
    set_up();
    int64_t parent = 0;
    close(catch_storing(&parent));
    const int64_t jobs = jobs_after_a_kill();
    cr_assert(jobs == 0 || jobs == CHILDREN + 1, "%" PRId64 " jobs are left", jobs);
    cr_assert(serve_bob() > parent + CHILDREN);
}

DAEMON_TEST(large_sweeps, others_are_served_while_one_is_cancelled_and_deleted, WORDS(WITH_USERS))
{
    set_up();
    bool amid_cancelling = false;
    bool amid_deleting = false;
    while (!amid_cancelling || !amid_deleting) {
        const int64_t parent = submit_large_sweep();
        const int canceller = send_cancel(parent);
        amid_cancelling |= bob_is_served_between(0, CHILDREN + 1);
        assert_contains(read_raw(canceller), "\"state\":\"cancelled\"");

        const int deleter = send_delete(parent);
        amid_deleting |= bob_is_served_between(CHILDREN + 1, 0);
        cr_assert(ada_sees_no_job());
        assert_count(ask_as(ada, GET, text_of("/v1/jobs/%" PRId64, parent + CHILDREN)).status, 404);
        assert_contains(read_raw(deleter), "HTTP/1.1 204");
        assert_count(count_in("cancelled"), 0);
        pause_briefly("a sweep to be caught while it is cancelled, and deleted");
    }
}

DAEMON_TEST(large_sweeps, a_kill_while_one_is_deleted_leaves_nothing_of_it, WORDS(WITH_USERS))
{
    set_up();
    const int64_t parent = submit_large_sweep();
    assert_contains(read_raw(send_cancel(parent)), "HTTP/1.1 200");
    const int deleter = send_delete(parent);
    while (!ada_sees_no_job()) {
        /* With no pause, so that the kill comes early. */
    }
    assert_count(jobs_after_a_kill(), 0);
    close(deleter);
}
