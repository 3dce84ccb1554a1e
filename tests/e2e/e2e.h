#pragma once

#include "tests/support/checks.h"
#include "tests/support/daemon.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <signal.h>
#include <unistd.h>

/* A test with a daemon that has these flags, which must stop cleanly at its end. */
#define DAEMON_TEST(suite, name, flags) \
    static void suite##_##name(void);   \
    Test(suite, name, .timeout = 300)   \
    {                                   \
        daemon_start(flags);            \
        suite##_##name();               \
        daemon_stop();                  \
    }                                   \
    static void suite##_##name(void)

#define GET ((question){0})
#define DELETE ((question){.method = "DELETE"})
#define POST(spec) ((question){.body = blob_of(json_text_of("%s", (spec)))})

/* What the plain loop of tests/support/plain.h counts for this spec. */
#define KNOWN_PI "{'kind':'pi','samples':1e5,'seed':42}"
enum {
    KNOWN_INSIDE = 78463
};

#define GLIDER "bo$2bo$3o!"

#define assert_state(job, expected)                                                                  \
    do {                                                                                             \
        const json_t *const stated_job = (job);                                                      \
        cr_assert(strcmp(string_at(stated_job, "state"), (expected)) == 0, "not %s: %s", (expected), \
                  json_dumps(stated_job, 0));                                                        \
    } while (0)

#define assert_problem(answer, expected_status, code, part)                          \
    do {                                                                             \
        const response problem = (answer);                                           \
        assert_count(problem.status, expected_status);                               \
        assert_text(header_of(problem, "Content-Type"), "application/problem+json"); \
        assert_count(integer_at(problem.json, "status"), expected_status);           \
        assert_text(string_at(problem.json, "code"), code);                          \
        assert_contains(string_at(problem.json, "detail"), part);                    \
    } while (0)

#define SOCKET scratch_path("socket")
#define WITH_USERS "--socket", SOCKET

/* The header for a new token of this user's. */
static inline const char *token_for(const char *user)
{
    const response made =
        ask((question){.body = blob_of(json_text_of("{'user':'%s'}", user)), .socket = SOCKET}, "/v1/tokens");
    assert_count(made.status, 201);
    return text_of("Authorization: Bearer %s", string_at(made.json, "token"));
}

static inline response ask_as(const char *token, question asked, const char *path)
{
    asked.headers = WORDS(token);
    return ask(asked, "%s", path);
}

/* Returns the connection, without waiting for a reply. */
static inline int send_raw(const char *text)
{
    const struct sockaddr_in address = {
        AF_INET, htons((uint16_t)daemon_port()), {htonl(INADDR_LOOPBACK)}, {0}};
    const int connection = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    cr_assert(connect(connection, (const struct sockaddr *)&address, sizeof address) == 0);
    assert_count(write(connection, text, strlen(text)), strlen(text));
    return connection;
}

/* The start of what comes back on such a connection, which is then closed. */
static inline const char *read_raw(int connection)
{
    char reply[1024] = "";
    cr_assert(read(connection, reply, sizeof reply - 1) > 0);
    close(connection);
    return text_of("%s", reply);
}

/* Of the device that jobs run on unless they name another. */
static inline pid_t worker_pid(void)
{
    return (pid_t)integer_at(get_status(), "devices.0.pid");
}

static inline void await_state(int64_t id, const char *state)
{
    while (strcmp(string_at(get_job(id), "state"), state) != 0) {
        pause_briefly("a job's state");
    }
}

static inline void await_removal(const char *relative)
{
    while (exists(daemon_file(relative))) {
        pause_briefly("a file's removal");
    }
}
