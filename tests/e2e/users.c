#include "tests/e2e/e2e.h"

#include <grp.h>
#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#define ON_SOCKET ((question){.socket = SOCKET})

DAEMON_TEST(users, tcp_needs_a_token_that_is_kept_only_as_a_hash_and_can_be_revoked, WORDS(WITH_USERS))
{
    const response anonymous = ask(POST(KNOWN_PI), "/v1/jobs");
    assert_problem(anonymous, 401, "unauthorized", "token create");
    assert_contains(header_of(anonymous, "WWW-Authenticate"), "Bearer");
    assert_problem(ask_as("Authorization: Bearer guess", GET, "/v1/jobs"), 401, "unauthorized", "not known");
    assert_count(ask(GET, "/healthz").status, 200);

    const char *const ada = token_for("ada");
    assert_text(string_at(ask_as(ada, POST(KNOWN_PI), "/v1/jobs").json, "user"), "ada");
    assert_problem(ask_as(ada, POST("{}"), "/v1/tokens"), 403, "forbidden", "Unix socket");
    assert_problem(ask_as(token_for("bob"), DELETE, "/v1/tokens/1"), 403, "forbidden", "belongs to ada");
    assert_count(json_array_size(at(ask_as(ada, GET, "/v1/tokens").json, "tokens")), 1);
    assert_count(json_array_size(at(ask(ON_SOCKET, "/v1/tokens").json, "tokens")), 2);

    daemon_stop();
    const blob store = read_whole(daemon_file("jobs.db"));
    cr_assert_null(memmem(store.bytes, store.length, strrchr(ada, '_'), 20));
    daemon_start(WORDS(WITH_USERS));
    assert_count(ask_as(ada, GET, "/v1/jobs/1").status, 200);
    assert_count(ask_as(ada, DELETE, "/v1/tokens/1").status, 204);
    assert_count(ask_as(ada, GET, "/v1/jobs/1").status, 401);
}

DAEMON_TEST(users, what_is_anothers_can_be_listed_but_not_read_used_or_stopped, WORDS(WITH_USERS))
{
    const char *const ada = token_for("ada");
    const char *const bob = token_for("bob");
    ask_as(ada, POST(GLIDER), "/v1/uploads");
    const char *const from_upload = "{'kind':'life','generations':1,'name':'secret','pattern':{'upload':1}}";
    assert_state(ask_as(ada, POST(from_upload), "/v1/jobs?wait=60").json, "done");
    ask_as(ada, POST(ENDLESS), "/v1/jobs");

    assert_problem(ask_as(bob, GET, "/v1/jobs/1"), 403, "forbidden", "job 1 belongs to ada");
    assert_count(ask_as(bob, GET, "/v1/jobs/2?wait=3600").status, 403);
    assert_count(ask_as(bob, GET, "/v1/jobs/1/files/final.rle").status, 403);
    assert_count(ask_as(bob, POST(""), "/v1/jobs/1/cancel").status, 403);
    assert_count(ask_as(bob, POST(""), "/v1/jobs/2/cancel").status, 403);
    assert_count(ask_as(bob, DELETE, "/v1/jobs/1").status, 403);
    assert_count(ask_as(bob, DELETE, "/v1/uploads/1").status, 403);
    assert_count(ask_as(bob, POST(""), "/v1/pause").status, 403);
    assert_problem(ask_as(bob, POST(from_upload), "/v1/validate"), 403, "forbidden", "upload 1");
    assert_count(
        ask_as(
            bob,
            POST("{'kind':'life','generations':1,'sweep':{'pattern':['o!',{'job':1,'file':'final.rle'}]}}"),
            "/v1/jobs")
            .status,
        403);
    assert_json(ask_as(bob, GET, "/v1/uploads").json, "{'uploads':[]}");

    const response listed = ask_as(bob, GET, "/v1/jobs");
    assert_text(string_at(listed.json, "jobs.1.user"), "ada");
    cr_assert(strstr(listed.body.bytes, "secret") == NULL && strstr(listed.body.bytes, "final") == NULL);
    assert_contains(ask_as(ada, GET, "/v1/jobs").body.bytes, "secret");
    cr_assert(json_is_null(at(ask_as(ada, GET, "/v1/jobs/2").json, "finished_at")));
    assert_state(ask((question){.body = blob_of(""), .socket = SOCKET}, "/v1/jobs/2/cancel").json,
                 "cancelled");
}

DAEMON_TEST(users, limits_and_idempotency_keys_are_each_users_own, WORDS(WITH_USERS, "--max-queued", "2"))
{
    ask((question){.body = blob_of(""), .socket = SOCKET}, "/v1/pause");
    const char *const tokens[] = {token_for("ada"), token_for("bob")};
    for (int i = 0; i < 2; i++) {
        question keyed = POST(KNOWN_PI);
        keyed.headers = WORDS(tokens[i], "Idempotency-Key: same");
        assert_count(integer_at(ask(keyed, "/v1/jobs").json, "id"), 2 * i + 1);
        assert_problem(ask_as(tokens[i], POST("{'kind':'pi','sweep':{'seed':[1,2]}}"), "/v1/jobs"), 429,
                       "queue_full", "1 jobs");
        assert_count(ask_as(tokens[i], POST(KNOWN_PI), "/v1/jobs").status, 202);
    }
}

static char *post_as_nobody(const char *route, const char *body)
{
    const struct passwd *const nobody = getpwnam("nobody");
    return process_finish(process_start("setpriv",
                                        WORDS("--reuid", "nobody", "--regid", text_of("%u", nobody->pw_gid),
                                              "--clear-groups", "curl", "-s", "--unix-socket", SOCKET, "-d",
                                              json_text_of("%s", body), text_of("http://any%s", route)),
                                        NULL))
        .out;
}

DAEMON_TEST(users, on_the_socket_a_user_is_their_login_and_a_group_makes_administrators, WORDS(WITH_USERS))
{
    question own = POST(KNOWN_PI);
    own.socket = SOCKET;
    assert_text(string_at(ask(own, "/v1/jobs").json, "user"), getpwuid(getuid())->pw_name);
    if (getuid() != 0) {
        daemon_stop();
        cr_skip_test("only root can act as another user");
    }
    chmod(scratch_path(""), 0711);
    assert_contains(post_as_nobody("/v1/jobs", KNOWN_PI), "\"user\":\"nobody\"");
    assert_contains(post_as_nobody("/v1/tokens", ""), "\"user\":\"nobody\"");
    assert_contains(post_as_nobody("/v1/tokens", "{'user':'root'}"), "only an administrator");
    assert_contains(post_as_nobody("/v1/pause", ""), "only an administrator");

    assert_count(daemon_signal(SIGKILL).status, 128 + SIGKILL); /* which leaves the socket behind */
    daemon_start(WORDS(WITH_USERS, "--admin-group", getgrgid(getpwnam("nobody")->pw_gid)->gr_name));
    assert_contains(post_as_nobody("/v1/pause", ""), "paused");
}

Test(users, tls_is_served_from_a_certificate_and_its_key, .timeout = 300)
{
    const char *const certificate = scratch_path("cert.pem");
    const char *const key = scratch_path("key.pem");
    assert_count(process_finish(
                     process_start("openssl",
                                   WORDS("req", "-x509", "-newkey", "ec", "-pkeyopt",
                                         "ec_paramgen_curve:P-256", "-nodes", "-subj", "/CN=test", "-addext",
                                         "subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key),
                                   NULL))
                     .status,
                 0);
    const ending swapped =
        process_finish(process_start(built("gpusimd"),
                                     WORDS("--listen", "127.0.0.1:0", "--state-dir", daemon_file(""),
                                           "--tls-cert", key, "--tls-key", certificate),
                                     NULL));
    assert_contains(swapped.err, "not a certificate and its key");
    assert_count(swapped.status, 2);

    daemon_start(WORDS(WITH_USERS, "--tls-cert", certificate, "--tls-key", key));
    const char *const url = text_of("https://127.0.0.1:%d/v1/jobs?wait=60", daemon_port());
    const char *const padded = write_scratch("spec", blob_of(json_text_of("%*s" KNOWN_PI, 1 << 20, "")));
    const ending secure =
        process_finish(process_start("curl",
                                     WORDS("-sS", "--noproxy", "*", "--cacert", certificate, "-H",
                                           token_for("ada"), "--data-binary", text_of("@%s", padded), url),
                                     NULL));
    assert_count(integer_at(parsed(secure.out), "result.inside"), KNOWN_INSIDE);
    assert_count(ask(GET, "/status").status, 0);
    daemon_stop();
}
