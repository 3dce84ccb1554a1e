/* A queued job says why it has not started. */
#include "tests/e2e/e2e.h"

static void assert_waits(int64_t id, const char *code, const char *part)
{
    const json_t *const job = get_job(id);
    assert_state(job, "queued");
    assert_text(string_at(job, "waiting.code"), code);
    assert_contains(string_at(job, "waiting.detail"), part);
}

DAEMON_TEST(waiting, for_its_turn_for_another_job_or_for_the_end_of_a_pause,
            WORDS("--backend", "cpu", "--streams", "1"))
{
    const int64_t endless = submit("{'kind':'life','width':64,'generations':1e15}");
    assert_json(at(await_progress(endless), "waiting"), "null");
    const int64_t dependent = submit("{'kind':'life','pattern':{'job':1,'file':'final.rle'}}");
    const int64_t sweep = submit("{'kind':'pi','samples':1e5,'sweep':{'seed':[1,2]}}");
    assert_waits(dependent, "dependency", "another job");
    assert_waits(sweep, "turn", "ahead of it");
    assert_waits(sweep + 2, "turn", "ahead of it");
    assert_text(string_at(ask(GET, "/v1/jobs").json, "jobs.0.waiting.code"), "turn");

    ask(POST(""), "/v1/pause");
    await_state(endless, "queued");
    assert_waits(endless, "paused", "gpusimctl resume");
    assert_waits(sweep, "paused", "gpusimctl resume");
    assert_json(at(cancel(endless), "waiting"), "null");
}

DAEMON_TEST(waiting, for_memory_that_a_running_job_has, WORDS("--backend", "cpu", "--host-memory", "16M"))
{
    static const char SPEC[] = "{'kind':'life','width':4096,'generations':1e15,'files':[]}";
    int64_t id = 0;
    do {
        id = submit(SPEC);
    } while (integer_at(get_status(), "jobs.queued") == 0);
    assert_waits(id, "memory", "running jobs");
}

Test(waiting, for_a_device_that_is_down, .timeout = 300)
{
    const char *const link = scratch_path("worker");
    cr_assert(symlink(built("gpusim-worker"), link) == 0);
    daemon_start(WORDS("--worker", link, "--backend", "cpu"));
    unlink(link);
    kill(worker_pid(), SIGKILL);
    while (strcmp(string_at(get_status(), "devices.0.state"), "down") != 0) {
        pause_briefly("the device to go down");
    }
    assert_waits(submit(KNOWN_PI), "device_down", "the CPU is down: cannot start");
    daemon_stop();
}
