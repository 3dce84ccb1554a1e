#include "tests/e2e/client.h"

#include <math.h>

static const char COUNTING[] = "{'kind':'pi','samples':1e6}";

static const json_t *own_usage(const char *query)
{
    return at(ask(GET, "/v1/usage%s", query).json, "users.0");
}

static double seconds_of(const json_t *job)
{
    return number_at(job, "timings.compute_ms") / 1e3;
}

static void assert_usage(int jobs, double seconds)
{
    const json_t *const used = own_usage("");
    assert_count(integer_at(used, "jobs"), jobs);
    cr_assert(fabs(number_at(used, "device_seconds") - seconds) < 1e-5, "%g s, not %g",
              number_at(used, "device_seconds"), seconds);
}

DAEMON_TEST(usage, agrees_with_the_jobs_timings_through_deletes_and_kills, NO_FLAGS)
{
    assert_usage(0, 0);
    double seconds = seconds_of(run_to_end(COUNTING));
    seconds += seconds_of(run_to_end("{'kind':'pi','samples':1e6,'replicates':3}"));
    const json_t *const failed = run_to_end("{'kind':'pi','samples':1e18,'timeout':1}");
    assert_state(failed, "failed");
    cr_assert(seconds_of(failed) > 0);
    seconds += seconds_of(failed);
    assert_usage(3, seconds);

    done(CLIENT("rm", "1", "2"));
    const int64_t endless = submit(ENDLESS);
    await_progress(endless);
    daemon_signal(SIGKILL);
    daemon_start(NO_FLAGS);
    await_progress(endless);
    seconds += seconds_of(cancel(endless));
    assert_usage(4, seconds);

    done(CLIENT("rm", "1..99"));
    daemon_signal(SIGKILL);
    daemon_start(NO_FLAGS);
    assert_json(ask(GET, "/v1/jobs").json, "{'jobs':[]}");
    assert_usage(4, seconds);
}

DAEMON_TEST(usage, counts_the_work_of_a_job_that_is_cancelled_while_it_is_parked, NO_FLAGS)
{
    await_progress(submit(ENDLESS));
    ask(POST(""), "/v1/pause");
    await_state(1, "queued");
    const double so_far = number_at(own_usage(""), "device_seconds");
    cr_assert(so_far > 0);
    assert_usage(0, so_far);
    daemon_stop();
    daemon_start(NO_FLAGS);
    cr_assert(fabs(seconds_of(cancel(1)) - so_far) < 1e-5);
    assert_usage(1, so_far);
}

DAEMON_TEST(usage, is_by_date_with_both_days_included, NO_FLAGS)
{
    const json_t *const job = run_to_end("{'kind':'life','width':8,'generations':1}");
    const char *const day = string_at(job, "finished_at");
    assert_count(integer_at(own_usage(text_of("?since=%.10s&until=%.10s", day, day)), "jobs"), 1);
    assert_count(integer_at(own_usage("?since=9999-12-31"), "jobs"), 0);
    assert_count(integer_at(own_usage("?until=2000-02-29"), "jobs"), 0);
    assert_count(integer_at(own_usage("?until=2000-02-29"), "disk_bytes"), integer_at(job, "bytes"));
    for (const char *const *date = WORDS("2026-02-30", "2026-1-5", "26-01-05", "2026-01-05T00:00", "May");
         *date != NULL; date++) {
        assert_problem(ask(GET, "/v1/usage?since=%s", *date), 422, "invalid", "since must be a date");
    }
    assert_problem(ask(GET, "/v1/usage?since=2026-02-01&until=2026-01-31"), 422, "invalid", "later than");
    assert_contains(done(CLIENT("usage", "since=2000-01-01")).out, "\nlocal                      1  ");
    assert_contains(done(CLIENT("whoami")).out, "local, an administrator\njobs ended   1\n");
}

DAEMON_TEST(usage, of_others_is_shown_only_to_an_administrator, WORDS(WITH_USERS))
{
    const char *const ada = token_for("ada");
    const char *const bob = token_for("bob");
    assert_state(ask_as(ada, POST(COUNTING), "/v1/jobs?wait=60").json, "done");
    assert_json(ask_as(bob, GET, "/v1/usage").json,
                "{'users':[{'user':'bob','jobs':0,'device_seconds':0.0,'disk_bytes':0}]}");
    const json_t *const all = ask((question){.socket = SOCKET}, "/v1/usage").json;
    assert_same_json(at(all, "users.0"), at(ask_as(ada, GET, "/v1/usage").json, "users.0"));
    assert_count(integer_at(all, "users.0.jobs"), 1);
}
