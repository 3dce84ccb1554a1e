/* Requests wait for memory by user. Here a user's share is one large body or reply, and no client times out.
 */
#include "protocol/base/memory.h"
#include "tests/e2e/e2e.h"

#define FLAGS WORDS(WITH_USERS, "--request-memory", "4M", "--client-timeout", "1e5")

enum {
    LARGE = 1 << 20
};

static int64_t gauge(const char *name)
{
    const char *const label = text_of("\ngpusim_%s ", name);
    return (int64_t)strtod(strstr(ask(GET, "/metrics").body.bytes, label) + strlen(label), NULL);
}

static void await_gauge(const char *name, int64_t value)
{
    while (gauge(name) != value) {
        pause_briefly(name);
    }
}

static void await_waiting(int64_t count)
{
    await_gauge("requests_waiting_for_memory", count);
}

static int send_get(const char *token, const char *path)
{
    return send_raw(text_of("GET %s HTTP/1.1\r\nHost: localhost\r\n%s\r\n\r\n", path, token));
}

static int send_headers(const char *token, const char *path, const char *framing)
{
    return send_raw(text_of("POST %s HTTP/1.1\r\nHost: localhost\r\n%s\r\n%s\r\n\r\n", path, token, framing));
}

static int begin_large(const char *token, const char *path)
{
    return send_headers(token, path, text_of("Content-Length: %d", LARGE));
}

static const char *large_spec(void)
{
    return json_text_of("%*s", LARGE, KNOWN_PI);
}

static const char *finish_large(int connection)
{
    assert_count(write(connection, large_spec(), LARGE), LARGE);
    return read_raw(connection);
}

static void assert_served(const char *token)
{
    assert_state(ask_as(token, POST(KNOWN_PI), "/v1/jobs?wait=60").json, "done");
    assert_state(ask_as(token, POST(large_spec()), "/v1/jobs?wait=60").json, "done");
    assert_count(ask_as(token, POST(large_spec()), "/v1/uploads").status, 201);
}

DAEMON_TEST(request_memory, bodies_past_a_users_share_wait_and_hold_up_nobody_else, FLAGS)
{
    const char *const ada = token_for("ada");
    const char *const paths[] = {"/v1/jobs", "/v1/validate", "/v1/uploads", "/v1/jobs"};
    const char *const statuses[] = {"202", "200", "201", "202"};
    int connections[COUNT_OF(paths)];
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        connections[i] = begin_large(ada, paths[i]);
        await_gauge("request_memory_bytes", LARGE);
        await_waiting((int64_t)i);
    }
    assert_served(token_for("bob"));
    assert_state(ask_as(ada, POST(KNOWN_PI), "/v1/jobs?wait=60").json, "done");
    assert_count(ask_as(ada, GET, "/v1/jobs").status, 200);

    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        assert_contains(finish_large(connections[i]), text_of("HTTP/1.1 %s", statuses[i]));
    }
    await_gauge("request_memory_bytes", 0);
}

DAEMON_TEST(request_memory, slow_senders_who_fill_the_total_hold_up_nobody_else, FLAGS)
{
    const char *const slow[] = {token_for("ada"), token_for("eve"), token_for("joe")};
    int connections[2 * COUNT_OF(slow)];
    for (size_t i = 0; i < COUNT_OF(connections); i++) {
        connections[i] = send_headers(slow[i / 2], "/v1/jobs", "Transfer-Encoding: chunked");
    }
    await_waiting(COUNT_OF(slow));
    assert_served(token_for("bob"));
    for (size_t i = 0; i < COUNT_OF(connections); i++) {
        close(connections[i]);
    }
    await_waiting(0);
    await_gauge("request_memory_bytes", 0);
}

DAEMON_TEST(request_memory, a_submission_that_waits_for_its_job_holds_none, FLAGS)
{
    const int waiter = begin_large(token_for("ada"), "/v1/jobs?wait=3600");
    assert_count(write(waiter, json_text_of("%*s", LARGE, ENDLESS), LARGE), LARGE);
    while (integer_at(get_status(), "jobs.running") == 0) {
        pause_briefly("the job's start");
    }
    assert_count(gauge("request_memory_bytes"), 0);
    close(waiter);
}

DAEMON_TEST(request_memory, large_replies_wait_too, FLAGS)
{
    const char *const ada = token_for("ada");
    const char *const spec = text_of("{'kind':'life','generations':1,'pattern':'o!%*s'}", LARGE, "");
    assert_state(ask_as(ada, POST(spec), "/v1/jobs?wait=60").json, "done");
    await_gauge("request_memory_bytes", 0);
    const int holder = begin_large(ada, "/v1/validate");
    await_gauge("request_memory_bytes", LARGE);

    const int job = send_get(ada, "/v1/jobs/1");
    await_waiting(1);
    const int list = send_get(ada, "/v1/jobs?limit=10000");
    await_waiting(2);
    const char *const bob = token_for("bob");
    assert_count(ask_as(bob, GET, "/v1/jobs?limit=10000").status, 200);
    assert_count(ask_as(bob, GET, "/v1/jobs/1").status, 403);

    assert_contains(finish_large(holder), "HTTP/1.1 200");
    assert_contains(read_raw(job), "HTTP/1.1 200");
    assert_contains(read_raw(list), "HTTP/1.1 200");
    await_gauge("request_memory_bytes", 0);
}

DAEMON_TEST(request_memory, a_request_that_waits_is_answered_at_a_revocation_or_a_stop, FLAGS)
{
    const char *const tokens[] = {token_for("ada"), token_for("ada")};
    const int holder = begin_large(tokens[1], "/v1/jobs");
    await_gauge("request_memory_bytes", LARGE);
    const char *const framing = text_of("Content-Length: %d\r\nExpect: 100-continue", LARGE);
    const int revoked = send_headers(tokens[0], "/v1/jobs", framing);
    const int stopped = send_headers(tokens[1], "/v1/jobs", framing);
    await_waiting(2);

    ask((question){.method = "DELETE", .socket = SOCKET}, "/v1/tokens/1");
    assert_contains(read_raw(revoked), "HTTP/1.1 401");
    daemon_stop();
    assert_contains(read_raw(stopped), "HTTP/1.1 503");
    close(holder);
    daemon_start(FLAGS);
}
