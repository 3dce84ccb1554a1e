#include "tests/e2e/client.h"

#define OVER_SOCKET "--url", text_of("unix:%s", SOCKET)

static const char *header_for(ending made)
{
    return text_of("Authorization: Bearer %.*s", (int)strcspn(made.out, "\n"), made.out);
}

static const json_t *first_token(void)
{
    return at(ask((question){.socket = SOCKET}, "/v1/tokens").json, "tokens.0");
}

DAEMON_TEST(tokens, have_a_label_an_expiry_and_a_last_use, WORDS(WITH_USERS))
{
    const char *const token =
        header_for(done(CLIENT(OVER_SOCKET, "token", "create", "--label", "lap\033top", "--days", "30")));
    assert_text(string_at(first_token(), "label"), "lap\033top");
    assert_json(at(first_token(), "used_at"), "null");
    assert_count(ask_as(token, GET, "/v1/jobs").status, 200);
    const json_t *const used = first_token();
    cr_assert(strcmp(string_at(used, "used_at"), string_at(used, "created_at")) >= 0);
    cr_assert(strncmp(string_at(used, "expires_at"), string_at(used, "created_at"), strlen("2026-01-31")) >
              0);
    assert_text(strchr(string_at(used, "expires_at"), 'T'), strchr(string_at(used, "created_at"), 'T'));
    assert_contains(done(CLIENT(OVER_SOCKET, "token", "list")).out, "Z  lap?top\n");
    for (const char *const *days = WORDS("0", "-1", "1e9", "soon"); *days != NULL; days++) {
        assert_exit(CLIENT(OVER_SOCKET, "token", "create", "--days", *days), 2, "days");
    }
}

/* It lasts a second. On a slow machine it is refused from the start, and the rest still holds. */
DAEMON_TEST(tokens, one_that_has_expired_is_refused_and_its_event_stream_ends, WORDS(WITH_USERS))
{
    const char *const token = header_for(done(CLIENT(OVER_SOCKET, "token", "create", "--days", "1.2e-5")));
    const int events = send_raw(text_of("GET /v1/events HTTP/1.0\r\n%s\r\n\r\n", token));
    while (ask_as(token, GET, "/v1/jobs").status == 200) {
        pause_briefly("the token's expiry");
    }
    assert_problem(ask_as(token, GET, "/v1/jobs"), 401, "unauthorized", "has expired");
    done(CLIENT(OVER_SOCKET, "run", "pi", "samples=10"));
    char received[4096] = "";
    cr_assert(recv(events, received, sizeof received - 1, MSG_WAITALL) > 0);
    cr_assert_null(strstr(received, "event:"));
    close(events);
}
