/* Who gets in where TCP needs no token. */
#include "protocol/base/memory.h"
#include "tests/e2e/e2e.h"

#include <pwd.h>

static void skip_unless_root(void)
{
    if (getuid() != 0) {
        cr_skip_test("only root can act as another user");
    }
}

static const char *get_as_nobody(const char *route)
{
    const char *const url = text_of("http://127.0.0.1:%d%s", daemon_port(), route);
    return process_finish(process_start("setpriv",
                                        WORDS("--reuid", "nobody", "curl", "-si", "--noproxy", "*", url),
                                        NULL))
        .out;
}

Test(personal, another_account_is_refused_and_told_how_to_share, .timeout = 300)
{
    skip_unless_root();
    daemon_start(NO_FLAGS);
    assert_text(string_at(run_to_end(KNOWN_PI), "user"), "local");
    const char *const refusal = get_as_nobody("/v1/jobs/1");
    assert_contains(refusal, "HTTP/1.1 403");
    assert_contains(refusal, text_of("you are uid %u", getpwnam("nobody")->pw_uid));
    assert_contains(refusal, "--socket");
    assert_contains(get_as_nobody("/healthz"), "HTTP/1.1 200");
    daemon_stop();

    daemon_start(WORDS("--auth", "none"));
    assert_contains(get_as_nobody("/v1/jobs/1"), "\"user\":\"local\"");
    daemon_stop();
}

/* The kernel lists a closed socket as root's. */
Test(personal, another_account_gains_nothing_by_closing_before_its_request_is_read, .timeout = 300)
{
    skip_unless_root();
    daemon_start(NO_FLAGS);
    kill(daemon_pid(), SIGSTOP);
    assert_count(seteuid(getpwnam("nobody")->pw_uid), 0);
    close(send_raw("POST /v1/pause HTTP/1.1\r\nHost: localhost\r\n\r\n"));
    assert_count(seteuid(0), 0);
    kill(daemon_pid(), SIGCONT);
    while (strstr(ask(GET, "/metrics").body.bytes, "\"403\"} 1") == NULL) {
        pause_briefly("the refusal");
    }
    assert_text(string_at(get_status(), "state"), "ok");
    daemon_stop();
}

Test(personal, a_proxy_is_refused_unless_tcp_needs_a_token, .timeout = 300)
{
    const char *const headers[] = {"Forwarded: for=192.0.2.1", "x-forwarded-for: 192.0.2.1",
                                   "X-Real-IP: 192.0.2.1", "Via: 1.1 proxy", "Host: example.org"};
    const char *const *const modes[] = {NO_FLAGS, WORDS("--auth", "none")};
    for (size_t mode = 0; mode < COUNT_OF(modes); mode++) {
        daemon_start(modes[mode]);
        for (size_t i = 0; i < COUNT_OF(headers); i++) {
            assert_problem(ask_as(headers[i], GET, "/v1/jobs"), 403, "forbidden", "this daemon");
            assert_count(ask_as(headers[i], GET, "/status").status, 403);
        }
        daemon_stop();
    }

    daemon_start(WORDS(WITH_USERS));
    const char *const ada = token_for("ada");
    for (size_t i = 0; i < COUNT_OF(headers); i++) {
        assert_count(ask((question){.headers = WORDS(ada, headers[i])}, "/v1/jobs").status, 200);
    }
    assert_count(ask((question){.headers = WORDS(ada, "Origin: http://example.org")}, "/v1/jobs").status,
                 403);
    daemon_stop();
}
