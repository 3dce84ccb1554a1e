/* Revoking a token ends what it has under way. No client here is ever timed out. */
#include "tests/e2e/e2e.h"

#define FLAGS WORDS(WITH_USERS, "--client-timeout", "1e5")

static int open_request(const char *token, const char *line, const char *headers)
{
    return send_raw(
        text_of("%s HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n%s\r\n%s\r\n", line, token, headers));
}

static void await_first_byte(int connection)
{
    char first = 0;
    assert_count(recv(connection, &first, 1, MSG_PEEK), 1);
}

static blob read_to_end(int connection)
{
    blob all = {0};
    FILE *const out = open_memstream(&all.bytes, &all.length);
    char piece[1 << 16];
    for (ssize_t count = 0; (count = read(connection, piece, sizeof piece)) > 0;) {
        fwrite(piece, 1, (size_t)count, out);
    }
    fclose(out);
    close(connection);
    kept(all.bytes);
    return all;
}

static void revoke_first_token(void)
{
    assert_count(ask((question){.method = "DELETE", .socket = SOCKET}, "/v1/tokens/1").status, 204);
}

DAEMON_TEST(revocation, ends_the_tokens_streams_and_waits_and_no_others, FLAGS)
{
    const char *const tokens[] = {token_for("ada"), token_for("ada")};
    ask_as(tokens[0], POST(ENDLESS), "/v1/jobs");
    int waits[2];
    int streams[2];
    for (int i = 0; i < 2; i++) {
        assert_count(ask_as(tokens[i], GET, "/v1/jobs/1").status, 200);
        waits[i] = open_request(tokens[i], "GET /v1/jobs/1?wait=3600", "");
        streams[i] = open_request(tokens[i], "GET /v1/events?job=1", "");
        await_first_byte(streams[i]);
    }
    const int all_events = open_request(tokens[0], "GET /v1/events", "");
    await_first_byte(all_events);

    revoke_first_token();
    assert_contains(read_to_end(waits[0]).bytes, "HTTP/1.1 401");
    assert_contains(read_to_end(streams[0]).bytes, "\r\n0\r\n\r\n");
    assert_contains(read_to_end(all_events).bytes, "\r\n0\r\n\r\n");

    assert_state(ask_as(tokens[1], POST(""), "/v1/jobs/1/cancel").json, "cancelled");
    assert_contains(read_to_end(waits[1]).bytes, "\"cancelled\"");
    assert_contains(read_to_end(streams[1]).bytes, "\"cancelled\"");
}

DAEMON_TEST(revocation, cuts_off_bodies_that_are_being_sent, FLAGS)
{
    const char *const ada = token_for("ada");
    const char *const headers = "Content-Length: 9999999\r\nExpect: 100-continue\r\n";
    const int upload = open_request(ada, "POST /v1/uploads", headers);
    const int spec = open_request(ada, "POST /v1/jobs", headers);
    await_first_byte(upload);
    await_first_byte(spec);
    revoke_first_token();
    assert_text(read_to_end(upload).bytes, "HTTP/1.1 100 Continue\r\n\r\n");
    assert_text(read_to_end(spec).bytes, "HTTP/1.1 100 Continue\r\n\r\n");
}

DAEMON_TEST(revocation, cuts_off_a_download, FLAGS)
{
    const char *const ada = token_for("ada");
    assert_state(
        ask_as(ada, POST("{'kind':'life','generations':1,'pattern':'" GLIDER "'}"), "/v1/jobs?wait=60").json,
        "done");
    const off_t size = 1 << 28; /* far more than the sockets hold */
    assert_count(truncate(daemon_file("jobs/1/1/final.rle"), size), 0);
    const int download = open_request(ada, "GET /v1/jobs/1/files/final.rle", "");
    await_first_byte(download);
    revoke_first_token();
    const blob received = read_to_end(download);
    assert_contains(received.bytes, text_of("Content-Length: %ld", size));
    cr_assert_lt(received.length, (size_t)size);
}
