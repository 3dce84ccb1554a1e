#include "tests/e2e/e2e.h"

#include <stdlib.h>
#include <unistd.h>

/* It would crawl for half an hour. */
#define LONG_LIFE "{'kind':'life','backend':'cpu','width':128,'generations':20000,'every':100,'seed':1}"

static void await_state_as(const char *token, int64_t id, const char *state)
{
    while (strcmp(string_at(ask_as(token, GET, text_of("/v1/jobs/%" PRId64, id)).json, "state"), state) !=
           0) {
        pause_briefly("a job's state");
    }
}

DAEMON_TEST(sharing, nobody_waits_for_anothers_job_to_end,
            WORDS(WITH_USERS, "--streams", "2", "--turn", "0.5"))
{
    const char *const ada = token_for("ada");
    const char *const bob = token_for("bob");
    ask_as(ada, POST(ENDLESS), "/v1/jobs");
    await_state_as(ada, 1, "running");
    assert_count(integer_at(ask_as(bob, POST(KNOWN_PI), "/v1/jobs?wait=100").json, "result.inside"),
                 KNOWN_INSIDE);
    ask_as(bob, POST(ENDLESS), "/v1/jobs");
    while (number_at(ask_as(bob, GET, "/v1/jobs/3").json, "progress") == 0) {
        pause_briefly("the second user's turn");
    }
    const int64_t attempts = integer_at(ask_as(bob, GET, "/v1/jobs/3").json, "attempts");
    while (integer_at(ask_as(ada, GET, "/v1/jobs/1").json, "attempts") <= attempts) {
        pause_briefly("the first user's next turn");
    }
}

DAEMON_TEST(sharing, an_exclusive_job_shares_again_for_another_user, WORDS(WITH_USERS, "--backend", "cpu"))
{
    const char *const ada = token_for("ada");
    ask_as(ada, POST("{'kind':'pi','samples':1e18,'exclusive':true}"), "/v1/jobs");
    while (number_at(ask_as(ada, GET, "/v1/jobs/1").json, "progress") == 0) {
        pause_briefly("the job's progress");
    }
    assert_state(ask_as(token_for("bob"), POST(KNOWN_PI), "/v1/jobs?wait=100").json, "done");
    assert_text(string_at(ask_as(ada, POST(""), "/v1/jobs/1/cancel").json, "warnings.0.code"), "shared");
}

DAEMON_TEST(sharing, jobs_are_spread_over_the_devices, WORDS("--backend", "cpu", "--cpu-workers", "3"))
{
    for (int index = 0; index < 3; index++) {
        assert_count(integer_at(await_progress(submit(ENDLESS)), "device.index"), index);
    }
    kill((pid_t)integer_at(get_status(), "devices.1.pid"), SIGKILL);
    while (integer_at(get_job(2), "attempts") < 2) {
        pause_briefly("a second attempt");
    }
    assert_count(integer_at(get_job(1), "attempts") + integer_at(get_job(3), "attempts"), 2);
}

DAEMON_TEST(sharing, a_pause_parks_jobs_accepts_more_and_outlasts_a_restart, NO_FLAGS)
{
    const double before = number_at(await_progress(submit(ENDLESS)), "progress");
    assert_state(ask(POST(""), "/v1/pause").json, "paused");
    await_state(1, "queued");
    cr_assert_geq(number_at(get_job(1), "progress"), before);
    assert_count(integer_at(get_status(), "devices.0.memory_reserved"), 0);
    const int64_t small = submit(KNOWN_PI);

    daemon_stop();
    daemon_start(NO_FLAGS);
    assert_state(get_status(), "paused");
    assert_count(ask(GET, "/healthz").status, 200);
    assert_state(ask(GET, "/v1/jobs/%" PRId64 "?wait=0.2", small).json, "queued");
    assert_state(ask(POST(""), "/v1/resume").json, "ok");
    assert_state(await_end(small), "done");
    await_state(1, "running");
}

DAEMON_TEST(sharing, a_job_that_finds_no_memory_fails_only_if_it_cannot_fit_alone,
            WORDS("--worker", built("gpusim-faulty-worker")))
{
    const json_t *const retried = run_to_end("{'kind':'pi','samples':1e5,'name':'greedy'}");
    assert_state(retried, "done");
    assert_count(integer_at(retried, "attempts"), 2);
    assert_text(string_at(run_to_end("{'kind':'pi','samples':1e5,'name':'glutton'}"), "error.code"),
                "out_of_memory");
}

static void assert_as_unbroken(int64_t id, const json_t *unbroken)
{
    assert_same_json(at(await_end(id), "result"), at(unbroken, "result"));
    assert_text(get_file(id, "population.csv").bytes, get_file(1, "population.csv").bytes);
    await_removal(text_of("jobs/%" PRId64 "/checkpoint", id));
}

static void restart_daemon(bool crawls)
{
    daemon_stop();
    cr_assert((crawls ? setenv("GPUSIM_CRAWL", "1", true) : unsetenv("GPUSIM_CRAWL")) == 0);
    daemon_start(WORDS("--worker", built("gpusim-faulty-worker")));
}

DAEMON_TEST(sharing, a_job_goes_on_from_its_checkpoint_or_else_from_the_start, NO_FLAGS)
{
    const json_t *const unbroken = run_to_end(LONG_LIFE);
    restart_daemon(true);
    const double before = number_at(await_progress(submit(LONG_LIFE)), "progress");
    restart_daemon(true);
    cr_assert_geq(number_at(get_job(2), "progress"), before);
    assert_as_unbroken(2, unbroken);

    await_progress(submit(LONG_LIFE));
    ask(POST(""), "/v1/pause");
    await_state(3, "queued");
    cr_assert(truncate(daemon_file("jobs/3/checkpoint/state"), 1000) == 0);
    restart_daemon(false);
    ask(POST(""), "/v1/resume");
    assert_as_unbroken(3, unbroken);
    assert_json(at(get_job(2), "warnings"), "[]");
    assert_text(string_at(get_job(3), "warnings.0.code"), "checkpoint_lost");
    assert_contains(string_at(get_job(3), "warnings.0.detail"), "cut short");
}
