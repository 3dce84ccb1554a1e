#include "protocol/base/memory.h"
#include "tests/e2e/e2e.h"

static question with_header(const char *body, const char *const *headers)
{
    return (question){.body = blob_of(body), .headers = headers};
}

DAEMON_TEST(refusals, a_bad_request_gets_a_problem_and_the_daemon_goes_on, WORDS("--backend", "cpu"))
{
    assert_problem(ask(POST(""), "/v1/jobs"), 400, "malformed", "not JSON");
    assert_problem(ask(POST("{'kind':'\xFF'}"), "/v1/jobs"), 400, "malformed", "line 1");
    assert_problem(ask(POST("{'kind':'pi','backend':'cuda'}"), "/v1/jobs"), 422, "unsupported", "no GPU");
    assert_problem(ask(POST("{'kind':'life','width':1e9,'generations':1}"), "/v1/jobs"), 422, "too_large",
                   "memory");
    assert_problem(
        ask(POST("{'kind':'life','width':999,'generations':1e15,'every':1,'files':['frames.txt']}"),
            "/v1/jobs"),
        422, "too_large", "the disk");
    assert_problem(ask(POST(KNOWN_PI), "/v1/jobs?wait=3601"), 422, "invalid", "3600");
    assert_problem(ask(GET, "/v1/job%%FF"), 404, "not_found", "/v1/jobs");
    assert_problem(ask(GET, "/v1/jobs/99999999999999999999"), 404, "not_found", "no route");
    assert_problem(ask(POST(""), "/v1/jobs/7/cancel"), 404, "not_found", "no job 7");
    assert_problem(
        ask(with_header("x", WORDS("Content-Type: multipart/form-data; boundary=b")), "/v1/uploads"), 422,
        "invalid", "--data-binary");
    const response wrong_method = ask((question){.method = "PUT"}, "/v1/jobs/1");
    assert_problem(wrong_method, 405, "method_not_allowed", "PUT");
    assert_text(header_of(wrong_method, "Allow"), "GET, DELETE");
    assert_count(integer_at(run_to_end(KNOWN_PI), "id"), 1);
}

DAEMON_TEST(refusals, another_host_or_site_is_forbidden, NO_FLAGS)
{
    const char *const spec = json_text_of(KNOWN_PI);
    assert_problem(ask(with_header(spec, WORDS("Host: example.org")), "/v1/jobs"), 403, "forbidden", "Host");
    assert_problem(ask(with_header(spec, WORDS("Origin: http://example.org")), "/v1/jobs"), 403, "forbidden",
                   "site");
    const char *const own = text_of("Origin: http://127.0.0.1:%d", daemon_port());
    assert_count(integer_at(ask(with_header(spec, WORDS(own)), "/v1/jobs").json, "id"), 1);
}

DAEMON_TEST(refusals, a_body_may_reach_its_limit_and_no_further,
            WORDS("--max-spec", "1K", "--max-upload", "2M"))
{
    const char *const ways[] = {"Expect:", "Expect: 100-continue", "Transfer-Encoding: chunked"};
    for (size_t i = 0; i < 3; i++) {
        const char *const spec = json_text_of("%1025s", KNOWN_PI);
        const char *const file = text_of("%*s", (2 << 20) + 1, "");
        assert_count(ask(with_header(spec + 1, WORDS(ways[i])), "/v1/validate").status, 200);
        assert_problem(ask(with_header(spec, WORDS(ways[i])), "/v1/jobs"), 413, "too_large", "1 KiB");
        assert_count(ask(with_header(file + 1, WORDS(ways[i])), "/v1/uploads").status, 201);
        assert_problem(ask(with_header(file, WORDS(ways[i])), "/v1/uploads"), 413, "too_large", "2 MiB");
    }
}

DAEMON_TEST(refusals, a_full_queue_or_quota_says_when_to_retry,
            WORDS("--streams", "1", "--max-queued", "1", "--disk-quota", "100"))
{
    await_state(submit(ENDLESS), "running");
    const int64_t waiting = submit(ENDLESS);
    const response full = ask(POST(ENDLESS), "/v1/jobs");
    assert_problem(full, 429, "queue_full", "1 jobs waiting");
    assert_text(header_of(full, "Retry-After"), "60");
    cancel(waiting);
    assert_count(ask(POST(ENDLESS), "/v1/jobs").status, 202);

    const char *const sixty = text_of("%60s", "");
    assert_count(ask(POST(sixty), "/v1/uploads").status, 201);
    assert_problem(ask(POST(sixty), "/v1/uploads"), 429, "quota", "40 of your quota of 100");
    assert_problem(ask(with_header(sixty, WORDS("Transfer-Encoding: chunked")), "/v1/uploads"), 429, "quota",
                   "40");
    ask(DELETE, "/v1/uploads/1");
    assert_count(ask(POST(sixty), "/v1/uploads").status, 201);
}

static int count_entries(const char *folder)
{
    int count = 0;
    for (const char *line = process_finish(process_start("ls", WORDS(folder), NULL)).out; *line != '\0';
         line++) {
        count += *line == '\n';
    }
    return count;
}

DAEMON_TEST(refusals, clients_that_leave_halfway_leave_nothing_behind, NO_FLAGS)
{
    submit(ENDLESS);
    const char *const descriptors = text_of("/proc/%d/fd", daemon_pid());
    const int before = count_entries(descriptors);
    const int waiter = send_raw("GET /v1/jobs/1?wait=3600 HTTP/1.1\r\nHost: localhost\r\n\r\n");
    const int uploader = send_raw(text_of(
        "POST /v1/uploads HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9999999\r\n\r\n%*s", 3 << 20, ""));
    while (count_entries(daemon_file("incoming")) == 0) {
        pause_briefly("the upload's beginning");
    }
    close(waiter);

    /* With a reset: libmicrohttpd finds a close that comes with the last bytes only by its idle timeout. */
    setsockopt(uploader, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = true}, sizeof(struct linger));
    close(uploader);
    while (count_entries(daemon_file("incoming")) > 0 || count_entries(descriptors) > before) {
        pause_briefly("the daemon to clean up");
    }
}

DAEMON_TEST(refusals, a_waiting_client_is_answered_when_the_daemon_stops, NO_FLAGS)
{
    submit(ENDLESS);
    const int waiter = send_raw("GET /v1/jobs/1?wait=3600 HTTP/1.1\r\nHost: localhost\r\n\r\n");
    get_job(1);
    get_job(1); /* by when the daemon has read the earlier request */
    daemon_stop();
    assert_contains(read_raw(waiter), "HTTP/1.1 200");
    daemon_start(NO_FLAGS);
}

static ending start_another(const char *flag, const char *value)
{
    return process_finish(process_start(
        built("gpusimd"),
        WORDS("--listen", "127.0.0.1:0", "--auth", "none", "--state-dir", scratch_path("other"), flag, value),
        NULL));
}

DAEMON_TEST(refusals, a_daemon_that_cannot_start_says_why, NO_FLAGS)
{
    const char *const cases[][3] = {
        {"--state-dir", daemon_file(""), "another gpusimd"},
        {"--listen", text_of("127.0.0.1:%d", daemon_port()), "in use"},
        {"--worker", "false", "the CPU cannot run jobs"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const ending refused = start_another(cases[i][0], cases[i][1]);
        assert_count(refused.status, 1);
        assert_contains(refused.err, cases[i][2]);
    }
    setenv("CUDA_VISIBLE_DEVICES", "", true);
    assert_contains(start_another("--backend", "cuda").err, "needs a GPU");
}

Test(refusals, every_bad_setting_gives_status_2, .timeout = 300)
{
    const char *const file = write_scratch("precious", blob_of("kept"));
    const char *const cases[][3] = {
        {"--streams", "none", "whole number"},
        {"--config", scratch_path("missing"), "missing"},
        {"--listen", "none", "give --socket"},
        {"--listen", "8750", "HOST:PORT"},
        {"--listen", "0.0.0.0:0", "only this machine"},
        {"--worker", scratch_path("missing"), "cannot start"},
        {"--admin-group", "no-such-group", "no such group"},
        {"--socket", file, "in use"},
        {"--socket", scratch_path("missing/socket"), "No such file"},
        {"--state-dir", file, "Not a directory"},
        {"--state-dir", text_of("%s/deeper/state", file), "Not a directory"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const ending refused = start_another(cases[i][0], cases[i][1]);
        assert_contains(refused.err, cases[i][2]);
        assert_count(refused.status, 2);
    }
}

DAEMON_TEST(refusals, a_client_that_drips_is_hung_up_on_and_one_that_waits_is_not,
            WORDS("--client-timeout", "1"))
{
    submit(ENDLESS);
    static const char *const BEGINNINGS[] = {
        "GET /status HTTP/1.1\r\nHost: localhost\r\nX-Slow: ",
        "POST /v1/jobs HTTP/1.1\r\nHost: localhost\r\nContent-Length: 999999\r\n\r\n"};
    for (size_t i = 0; i < COUNT_OF(BEGINNINGS); i++) {
        const int connection = send_raw(BEGINNINGS[i]);
        for (int drops = 0; send(connection, "x", 1, MSG_NOSIGNAL) == 1; drops++) {
            cr_assert(drops < 2000, "the daemon still listens");
            usleep(50000);
        }
        close(connection);
    }
    assert_count(ask(GET, "/v1/jobs/1?wait=2").status, 200);
}

DAEMON_TEST(refusals, a_users_open_requests_are_limited, WORDS("--max-requests", "1"))
{
    submit(ENDLESS);
    const int waiter = send_raw("GET /v1/jobs/1?wait=3600 HTTP/1.1\r\nHost: localhost\r\n\r\n");
    while (ask(GET, "/v1/kinds").status == 200) {
        pause_briefly("the wait to begin");
    }
    assert_problem(ask(GET, "/v1/kinds"), 429, "quota", "requests open");
    assert_count(ask(GET, "/status").status, 200);
    close(waiter);
    while (ask(GET, "/v1/kinds").status != 200) {
        pause_briefly("the wait to end");
    }
}
