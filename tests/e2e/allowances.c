/* What validating, submitting and uploading say at the limits that each user has. */
#include "protocol/base/memory.h"
#include "tests/e2e/e2e.h"

static const char *const ROUTES[] = {"/v1/validate", "/v1/jobs"};

static const char *sweep_of(int children)
{
    return text_of("{'kind':'pi','sweep':{'seed':{'from':1,'to':%d}}}", children);
}

DAEMON_TEST(allowances, validating_counts_waiting_jobs_as_submitting_does,
            WORDS(WITH_USERS, "--max-queued", "5"))
{
    ask((question){.body = blob_of(""), .socket = SOCKET}, "/v1/pause");
    const char *const ada = token_for("ada");
    assert_count(ask_as(ada, POST(sweep_of(3)), "/v1/jobs").status, 202);
    for (size_t i = 0; i < COUNT_OF(ROUTES); i++) {
        const response never = ask_as(ada, POST(sweep_of(6)), ROUTES[i]);
        assert_problem(never, 422, "too_large", "6 children");
        assert_text(string_at(never.json, "field"), "sweep");
        assert_problem(ask_as(ada, POST(sweep_of(3)), ROUTES[i]), 429, "queue_full", "3 jobs waiting");
    }
    assert_count(ask_as(token_for("bob"), POST(sweep_of(5)), "/v1/validate").status, 200);
}

static response upload_as(const char *token, int bytes, bool is_chunked)
{
    return ask((question){.body = blob_of(text_of("%*s", bytes, "")),
                          .headers = WORDS(token, is_chunked ? "Transfer-Encoding: chunked" : "Accept: */*")},
               "/v1/uploads");
}

DAEMON_TEST(allowances, only_what_could_fit_is_told_to_wait_for_room,
            WORDS(WITH_USERS, "--disk-quota", "100000"))
{
    const char *const ada = token_for("ada");
    const char *const bob = token_for("bob");
    assert_count(upload_as(ada, 99000, false).status, 201);
    for (int is_chunked = 0; is_chunked <= 1; is_chunked++) {
        assert_problem(upload_as(ada, 2000, is_chunked), 429, "quota", "delete some");
        assert_problem(upload_as(ada, 100001, is_chunked), 422, "too_large", "your whole quota");
        assert_problem(upload_as(bob, 3 << 20, is_chunked), 422, "too_large", "your whole quota");
    }
    const char *const writes_file = "{'kind':'life','width':100,'generations':1,'files':['final.txt']}";
    for (size_t i = 0; i < COUNT_OF(ROUTES); i++) {
        assert_problem(ask_as(ada, POST(writes_file), ROUTES[i]), 429, "quota", "delete some");
    }
    assert_count(ask_as(bob, POST(writes_file), "/v1/validate").status, 200);
}

DAEMON_TEST(allowances, uploads_in_flight_count_against_their_users_quota,
            WORDS(WITH_USERS, "--disk-quota", "100000"))
{
    const char *const ada = token_for("ada");
    const int unfinished = send_raw(text_of("POST /v1/uploads HTTP/1.1\r\nHost: localhost\r\n%s\r\n"
                                            "Expect: 100-continue\r\nContent-Length: 60000\r\n\r\n",
                                            ada));
    assert_contains(read_raw(dup(unfinished)), "100 Continue");
    assert_problem(upload_as(ada, 60000, false), 429, "quota", "delete some");
    assert_count(upload_as(token_for("bob"), 60000, false).status, 201);
    close(unfinished);
    while (upload_as(ada, 100000, false).status != 201) {
        pause_briefly("the abandoned upload to stop counting");
    }
}
