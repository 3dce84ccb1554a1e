/* One user's sweep does not keep another from the device. */
#include "tests/e2e/e2e.h"

#include <stdlib.h>

static json_t *job_as(const char *token, int64_t id)
{
    return ask_as(token, GET, text_of("/v1/jobs/%" PRId64, id)).json;
}

static void await_running(int64_t count)
{
    while (integer_at(get_status(), "users.0.running") < count) {
        pause_briefly("the sweep's children");
    }
}

/* Ada's children are estimated as small, and never end. */
static void check_small_job_gets_past(const char *name)
{
    const char *const ada = token_for("ada");
    const char *const bob = token_for("bob");
    ask_as(ada,
           POST(text_of("{'kind':'pi','samples':9,'name':'%s','sweep':{'seed':{'from':1,'to':9}}}", name)),
           "/v1/jobs");
    await_running(3);
    for (int i = 0; i < 3; i++) {
        assert_state(ask_as(bob, POST("{'kind':'pi','samples':9}"), "/v1/jobs?wait=100").json, "done");
    }
    assert_count(integer_at(get_status(), "users.0.running"), 2);
    assert_count(integer_at(job_as(ada, 1), "children.done"), 0);
    assert_count(integer_at(job_as(ada, 1), "children.failed"), 0);
}

#define THREE_STREAMS \
    WITH_USERS, "--streams", "3", "--turn", "9999", "--worker", built("gpusim-faulty-worker")

DAEMON_TEST(fairness, a_long_set_up_does_not_keep_the_stream_for_small_jobs, WORDS(THREE_STREAMS))
{
    check_small_job_gets_past("slow set-up");
}

DAEMON_TEST(fairness, a_long_output_phase_does_not_keep_the_stream_for_small_jobs, WORDS(THREE_STREAMS))
{
    check_small_job_gets_past("slow output");
}

/* Returns the id of a job that is estimated as large, and is now in an output phase that never ends. */
static int64_t start_endless_output(const char *token)
{
    const char *const spec = "{'kind':'pi','samples':3e7,'name':'slow output'}";
    const int64_t id = integer_at(ask_as(token, POST(spec), "/v1/jobs").json, "id");
    while (number_at(job_as(token, id), "progress") < 0.99) {
        pause_briefly("the output phase");
    }
    return id;
}

#define ONE_LARGE_STREAM \
    WITH_USERS, "--backend", "cpu", "--streams", "2", "--turn", "1", "--worker", built("gpusim-faulty-worker")

DAEMON_TEST(fairness, a_large_jobs_output_phase_does_not_hold_up_another_user, WORDS(ONE_LARGE_STREAM))
{
    start_endless_output(token_for("ada"));
    assert_state(ask_as(token_for("bob"), POST("{'kind':'pi','samples':3e7}"), "/v1/jobs?wait=100").json,
                 "done");
}

DAEMON_TEST(fairness, a_large_jobs_output_phase_does_not_hold_up_a_pause, WORDS(ONE_LARGE_STREAM))
{
    const char *const ada = token_for("ada");
    const int64_t id = start_endless_output(ada);
    assert_count(ask((question){.method = "POST", .socket = SOCKET}, "/v1/pause").status, 200);
    while (strcmp(string_at(job_as(ada, id), "state"), "queued") != 0) {
        pause_briefly("the job to park");
    }
}

/* If both were taken for small, they would run in order. */
DAEMON_TEST(fairness, a_long_spec_is_not_given_the_stream_for_small_jobs, WORDS(THREE_STREAMS))
{
    const char *const ada = token_for("ada");
    ask_as(ada, POST("{'kind':'pi','samples':1e18,'sweep':{'seed':[1,2]}}"), "/v1/jobs");
    await_running(2);
    const char *const spec = text_of("{'kind':'life','generations':1,'pattern':'o!%*s'}", 300000, "");
    const int64_t long_spec = integer_at(ask_as(ada, POST(spec), "/v1/jobs").json, "id");
    assert_state(
        ask_as(ada, POST("{'kind':'life','generations':1,'pattern':'o!'}"), "/v1/jobs?wait=100").json,
        "done");
    assert_count(integer_at(job_as(ada, long_spec), "attempts"), 0);
}

static double device_seconds_of(const char *user)
{
    const char *const sample = text_of("gpusim_user_device_seconds_total{user=\"%s\"} ", user);
    return strtod(strstr(ask(GET, "/metrics").body.bytes, sample) + strlen(sample), NULL);
}

/* A race in device time, in which Bob needs a quarter of what Ada does. Each of her jobs has 50 ms. */
DAEMON_TEST(fairness, a_sweep_of_exclusive_jobs_leaves_another_user_a_share,
            WORDS(WITH_USERS, "--backend", "cpu"))
{
    const char *const ada = token_for("ada");
    const char *const bob = token_for("bob");
    ask_as(bob, POST(ENDLESS), "/v1/jobs");
    ask_as(ada,
           POST("{'kind':'pi','samples':1e18,'timeout':0.05,'exclusive':true,'sweep':{'seed':{'from':1,'to':"
                "999}}}"),
           "/v1/jobs");
    const double bobs_before = device_seconds_of("bob");
    const double adas_before = device_seconds_of("ada");
    while (device_seconds_of("bob") < bobs_before + 0.6 && device_seconds_of("ada") < adas_before + 2.4) {
        pause_briefly("the end of the race");
    }
    cr_assert_geq(device_seconds_of("bob"), bobs_before + 0.6);
    cr_assert_gt(device_seconds_of("ada"), adas_before);
    assert_state(ask_as(bob, POST(KNOWN_PI), "/v1/jobs?wait=100").json, "done");
    assert_state(job_as(ada, 2), "running");
}
