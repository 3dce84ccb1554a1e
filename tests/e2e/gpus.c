/* GPUs that come up late, or cannot be used. They are the pretended ones of tests/faulty/gpus.c. */
#include "tests/e2e/e2e.h"

#include <stdlib.h>

#define PRETENDING "--worker", built("gpusim-faulty-worker")
#define CUDA_PI "{'kind':'pi','samples':1e5,'backend':'cuda'}"
#define LARGE_LIFE "{'kind':'life','width':8192,'generations':1}" /* of many MiB; it is never run */

static void pretend(const char *found)
{
    const char *const path = scratch_path("gpus");
    cr_assert(rename(write_scratch("gpus.part", blob_of(found)), path) == 0);
    setenv("GPUSIM_PRETEND", path, true);
}

static void start_with(const char *found)
{
    pretend(found);
    daemon_start(WORDS(PRETENDING));
}

static void assert_runs_on(const char *backend_name, int index)
{
    const json_t *const job = run_to_end(KNOWN_PI);
    assert_count(integer_at(job, "result.inside"), KNOWN_INSIDE);
    assert_text(string_at(job, "device.backend"), backend_name);
    assert_count(integer_at(job, "device.index"), index);
}

static void await_gpu(void)
{
    while (strcmp(string_at(get_status(), "devices.0.backend"), "cuda") != 0 ||
           strcmp(string_at(get_status(), "devices.0.state"), "ready") != 0) {
        pause_briefly("the GPU");
    }
}

static bool is_running_on(const json_t *job, const char *backend_name)
{
    return strcmp(string_at(job, "state"), "running") == 0 &&
           strcmp(string_at(job, "device.backend"), backend_name) == 0;
}

static void await_running_on(int64_t id, const char *backend_name)
{
    while (!is_running_on(get_job(id), backend_name)) {
        pause_briefly(text_of("job %" PRId64 " on %s", id, backend_name));
    }
}

static void assert_waits(int64_t id, const char *code, const char *part)
{
    assert_text(string_at(get_job(id), "waiting.code"), code);
    assert_contains(string_at(get_job(id), "waiting.detail"), part);
}

Test(gpus, after_an_error_at_boot_they_are_taken_up_and_jobs_move_to_them, .timeout = 300)
{
    pretend("error 802");
    daemon_start(WORDS(PRETENDING, "--streams", "1"));
    assert_state(get_status(), "degraded");
    assert_contains(string_at(get_status(), "no_gpu"), "not yet initialized");
    assert_problem(ask(GET, "/healthz"), 503, "unavailable", "not yet initialized");
    assert_runs_on("cpu", 0);
    const int64_t pinned = submit("{'kind':'pi','samples':1e18,'backend':'cpu','priority':-1}");
    await_progress(pinned);
    const int64_t running = submit(ENDLESS);
    await_running_on(running, "cpu");
    const int64_t queued = submit(KNOWN_PI);

    pretend("GG");
    await_running_on(running, "cuda");
    assert_text(string_at(await_end(queued), "device.backend"), "cuda");
    await_running_on(pinned, "cpu");
    while (ask(GET, "/healthz").status != 200) {
        pause_briefly("the second GPU");
    }
    assert_state(get_status(), "ok");
    assert_json(at(get_status(), "no_gpu"), "null");
    assert_text(string_at(get_status(), "devices.2.backend"), "cpu");

    const char *const log = daemon_signal(SIGTERM).err;
    assert_contains(log, "on the CPU until a GPU is found: CUDA: system not yet initialized");
    assert_contains(log, "GPU 1 is ready");
}

Test(gpus, a_machine_with_no_driver_is_healthy_and_a_stored_job_waits_for_one, .timeout = 300)
{
    start_with("G");
    ask(POST(""), "/v1/pause");
    const int64_t stored = submit(CUDA_PI);
    daemon_stop();

    start_with("no driver");
    assert_state(ask(POST(""), "/v1/resume").json, "ok");
    assert_count(ask(GET, "/healthz").status, 200);
    assert_waits(stored, "no_gpu", "no NVIDIA driver");
    assert_problem(ask(POST(CUDA_PI), "/v1/jobs"), 422, "unsupported", "no NVIDIA driver");
    assert_runs_on("cpu", 0);

    pretend("G");
    assert_state(await_end(stored), "done");
    assert_runs_on("cuda", 0);
    daemon_stop();
}

Test(gpus, a_job_that_the_cpu_would_set_back_or_cannot_hold_waits_for_them_at_boot, .timeout = 300)
{
    start_with("G");
    const int64_t begun = submit(ENDLESS);
    await_progress(begun);
    ask(POST(""), "/v1/pause");
    const int64_t large = submit(LARGE_LIFE);
    daemon_stop();

    pretend("error 802");
    daemon_start(WORDS(PRETENDING, "--host-memory", "1M"));
    ask(POST(""), "/v1/resume");
    assert_waits(begun, "no_gpu", "not yet initialized");
    assert_waits(large, "no_gpu", "not yet initialized");
    cancel(large);

    /* The card proves to be of no use, so there is no more to wait for. */
    pretend("U");
    await_running_on(begun, "cpu");
    daemon_stop();
}

Test(gpus, a_search_that_hangs_does_not_keep_the_daemon_from_starting, .timeout = 300)
{
    start_with("hang");
    assert_problem(ask(GET, "/healthz"), 503, "unavailable", "has not answered");
    assert_runs_on("cpu", 0);
    pretend("G");
    await_gpu();
    assert_runs_on("cuda", 0);
    daemon_stop();
}

Test(gpus, jobs_run_on_the_cpu_where_the_only_card_cannot_be_used, .timeout = 300)
{
    start_with("U");
    assert_runs_on("cpu", 0);
    assert_state(get_status(), "degraded");
    assert_text(string_at(get_status(), "devices.0.state"), "down");
    assert_contains(string_at(get_status(), "devices.0.reason"), "no code for");
    assert_contains(string_at(get_status(), "no_gpu"), "no code for");
    assert_problem(ask(POST(CUDA_PI), "/v1/jobs"), 422, "unsupported", "no code for");
    daemon_stop();
}

Test(gpus, a_card_that_cannot_be_used_takes_nothing_from_one_that_can, .timeout = 300)
{
    pretend("UG");
    daemon_start(WORDS(PRETENDING, "--gpu-memory", "1M"));
    assert_runs_on("cuda", 1);
    assert_json(at(get_status(), "no_gpu"), "null");
    assert_problem(ask(POST(LARGE_LIFE), "/v1/jobs"), 422, "too_large", "the largest GPU");
    daemon_stop();

    daemon_start(WORDS(PRETENDING, "--devices", "1"));
    assert_state(get_status(), "ok");
    daemon_stop();
}

Test(gpus, only_cuda_jobs_wait_for_a_card_that_has_never_worked, .timeout = 300)
{
    start_with("B");
    assert_runs_on("cpu", 0);
    const int64_t insistent = submit(CUDA_PI);
    assert_waits(insistent, "device_down", "GPU 0 is down: CUDA: the pretended card is broken");
    pretend("G");
    assert_state(await_end(insistent), "done");
    assert_runs_on("cuda", 0);
    daemon_stop();
}

Test(gpus, backend_cuda_does_not_start_without_one_that_works, .timeout = 300)
{
    static const char *const CASES[][2] = {{"error 802", "not yet initialized"}, {"U", "no code for"}};
    for (size_t i = 0; i < sizeof CASES / sizeof *CASES; i++) {
        pretend(CASES[i][0]);
        const ending ended = process_finish(process_start(
            built("gpusimd"),
            WORDS(PRETENDING, "--backend", "cuda", "--listen", "127.0.0.1:0", "--state-dir", daemon_file("")),
            NULL));
        assert_count(ended.status, 1);
        assert_contains(ended.err, CASES[i][1]);
    }
}

Test(gpus, the_status_says_when_one_has_no_compiler)
{
    pretend("G");
    daemon_start(WORDS(PRETENDING, "--nvrtc", "off"));
    await_gpu();
    while (json_is_null(at(get_status(), "devices.0.compiler"))) {
        pause_briefly("the search for NVRTC");
    }
    assert_json(at(get_status(), "devices.0.compiler"), "{'name':null,'reason':'the setting nvrtc is off'}");
    assert_state(get_status(), "ok");
    assert_contains(process_finish(process_start(built("gpusimctl"), WORDS("status"), NULL)).out,
                    "compiles no kernels");
    daemon_stop();
}
