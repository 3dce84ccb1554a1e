#include "protocol/base/memory.h"
#include "tests/e2e/e2e.h"
#include "tests/support/plain.h"

#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    KILLS = 15,
    MAX_JOBS_A_LIFE = 150
};

#define FAULTY_WORKER "--worker", built("gpusim-faulty-worker")

static void *kill_after(void *microseconds)
{
    usleep(*(const useconds_t *)microseconds);
    kill(daemon_pid(), SIGKILL);
    return NULL;
}

/* Every other one writes a file, and some are long enough to be caught running. */
static const char *spec_for(int seed)
{
    return json_text_of(
        "{'kind':'pi','generator':'kiss','lanes':1,'samples':%d,'seed_w':%d,'seed_z':7,'files':[%s]}",
        seed % 16 == 0 ? 2000000 : 1000, seed, seed % 2 == 0 ? "'lanes.csv'" : "");
}

static void check_job(int64_t id, int seed)
{
    const json_t *const job = await_end(id);
    assert_state(job, "done");
    assert_count(integer_at(job, "spec.seed_w"), seed);
    const uint64_t inside =
        plain_lane_inside(PI_KISS, PI_INT64, (uint32_t)seed, 7, (uint64_t)integer_at(job, "spec.samples"));
    assert_count(integer_at(job, "result.inside"), inside);
    if (seed % 2 == 0) {
        assert_text(get_file(id, "lanes.csv").bytes, text_of("lane,inside\n0,%" PRIu64 "\n", inside));
    }
}

DAEMON_TEST(recovery, killing_the_daemon_at_random_loses_no_acknowledged_job, NO_FLAGS)
{
    int64_t acknowledged[KILLS * MAX_JOBS_A_LIFE];
    int count = 0;
    for (int life = 0; life < KILLS; life++) {
        acknowledged[count] = submit(spec_for(count)); /* however slow the machine */
        count++;
        pthread_t killer;
        useconds_t delay = (useconds_t)random_between(0, 60000);
        pthread_create(&killer, NULL, kill_after, &delay);
        for (int sent = 1; sent < MAX_JOBS_A_LIFE; sent++) {
            const response answer = ask(POST(spec_for(count)), "/v1/jobs");
            if (answer.status == 0) {
                break;
            }
            acknowledged[count++] = integer_at(answer.json, "id");
        }
        pthread_join(killer, NULL);
        assert_count(daemon_signal(SIGKILL).status, 128 + SIGKILL);
        daemon_start(NO_FLAGS);
    }
    for (int seed = 0; seed < count; seed++) {
        check_job(acknowledged[seed], seed);
    }
}

DAEMON_TEST(recovery, a_stop_counts_against_no_job_and_leaves_no_worker, NO_FLAGS)
{
    const json_t *const done = run_to_end(KNOWN_PI);
    const int64_t endless = submit(ENDLESS);
    for (int attempt = 1; attempt <= 4; attempt++) {
        await_state(endless, "running");
        assert_count(integer_at(await_progress(endless), "attempts"), attempt);
        const pid_t worker = worker_pid();
        daemon_stop();
        cr_assert(kill(worker, 0) != 0);
        daemon_start(NO_FLAGS);
    }
    assert_same_json(get_job(1), done);
    assert_count(integer_at(get_status(), "jobs.done"), 1);
}

/* The worker is held still meanwhile, so that the jobs are all its own when it dies. */
static void submit_and_kill_worker(const char *const *specs)
{
    const pid_t worker = worker_pid();
    kill(worker, SIGSTOP);
    for (; *specs != NULL; specs++) {
        await_state(submit(*specs), "running");
    }
    kill(worker, SIGKILL);
}

DAEMON_TEST(recovery, a_killed_worker_costs_no_job_its_result, NO_FLAGS)
{
    submit_and_kill_worker(WORDS(spec_for(0), spec_for(1), spec_for(2), ENDLESS));
    for (int seed = 0; seed < 3; seed++) {
        check_job(seed + 1, seed);
        assert_count(integer_at(get_job(seed + 1), "attempts"), 2);
    }
    /* This one can start only once the endless job has got past the point of the death. */
    await_progress(submit(ENDLESS));
    assert_state(get_job(4), "running");
    assert_count(integer_at(get_status(), "devices.0.restarts"), 1);
}

static void check_culprit_fails_alone(const char *name, const char *cause)
{
    const char *const culprit = text_of("{'kind':'pi','name':'%s'}", name);

    /* A pause makes them start together. A worker that was held still instead might be taken for hung. */
    ask(POST(""), "/v1/pause");
    submit(spec_for(16));
    submit(ENDLESS);
    submit(culprit);
    submit(spec_for(32));
    ask(POST(""), "/v1/resume");
    const json_t *const failed = await_end(3);
    assert_text(string_at(failed, "error.code"), "device_fault");
    assert_contains(string_at(failed, "error.detail"), cause);
    assert_count(integer_at(failed, "attempts"), 3);
    check_job(1, 16);
    check_job(4, 32);
    assert_state(await_progress(2), "running");
    assert_count(ask(GET, "/healthz").status, 200);
}

DAEMON_TEST(recovery, a_job_that_kills_its_worker_fails_alone, WORDS(FAULTY_WORKER, "--backend", "cpu"))
{
    check_culprit_fails_alone("trap", "died");
}

DAEMON_TEST(recovery, a_job_that_hangs_fails_alone, WORDS(FAULTY_WORKER, "--hang-timeout", "2"))
{
    check_culprit_fails_alone("hang", "hung");
}

DAEMON_TEST(recovery, a_job_whose_kernel_faults_fails_alone, WORDS(FAULTY_WORKER))
{
    if (!json_is_null(at(get_status(), "no_gpu"))) {
        daemon_stop();
        skip_without_gpu("there is no GPU");
    }
    check_culprit_fails_alone("trap", "illegal memory access");
}

DAEMON_TEST(recovery, suspending_the_daemon_is_no_hang_of_its_worker, WORDS("--hang-timeout", "2"))
{
    const double before = number_at(await_progress(submit(ENDLESS)), "progress");
    const pid_t worker = worker_pid();
    kill(daemon_pid(), SIGSTOP);
    kill(worker, SIGSTOP);
    sleep(3);
    kill(daemon_pid(), SIGCONT);
    kill(worker, SIGCONT);
    while (number_at(get_job(1), "progress") <= 8 * before) {
        pause_briefly("more progress");
    }
    assert_count(integer_at(get_job(1), "attempts"), 1);
}

Test(recovery, jobs_wait_while_a_device_is_down, .timeout = 300)
{
    const char *const link = scratch_path("worker");
    cr_assert(symlink(built("gpusim-worker"), link) == 0);
    daemon_start(WORDS("--worker", link));
    unlink(link);
    kill(worker_pid(), SIGKILL);
    while (strcmp(string_at(get_status(), "devices.0.state"), "down") != 0) {
        pause_briefly("the device to go down");
    }
    assert_state(get_status(), "degraded");
    assert_problem(ask(GET, "/healthz"), 503, "unavailable", "cannot start");
    const int64_t job = submit(KNOWN_PI);
    assert_state(get_job(job), "queued");

    cr_assert(symlink(built("gpusim-worker"), link) == 0);
    assert_state(await_end(job), "done");
    assert_state(get_status(), "ok");
    daemon_stop();
}

static void limit_file_size(pid_t process_id, rlim_t bytes)
{
    cr_assert(prlimit(process_id, RLIMIT_FSIZE, &(struct rlimit){bytes, RLIM_INFINITY}, NULL) == 0);
}

DAEMON_TEST(recovery, a_disk_that_refuses_writes_loses_nothing, NO_FLAGS)
{
    const pid_t worker = worker_pid();
    limit_file_size(worker, 1000);
    const json_t *const unwritten = run_to_end("{'kind':'life','width':999,'generations':1}");
    assert_text(string_at(unwritten, "error.code"), "storage");

    kill(worker, SIGSTOP);
    const int64_t job = submit(KNOWN_PI);
    const int waiter =
        send_raw(text_of("GET /v1/jobs/%" PRId64 "?wait=200 HTTP/1.1\r\nHost: localhost\r\n\r\n", job));
    await_state(job, "running");
    limit_file_size(daemon_pid(), 4096);
    kill(worker, SIGCONT);
    assert_problem(ask(POST(KNOWN_PI), "/v1/jobs"), 507, "storage", "job store");
    assert_problem(ask(POST(text_of("%9999s", "")), "/v1/uploads"), 507, "storage", "cannot store");
    assert_state(ask(GET, "/v1/jobs/%" PRId64 "?wait=0.2", job).json, "running");

    limit_file_size(daemon_pid(), RLIM_INFINITY);
    assert_count(integer_at(await_end(job), "result.inside"), KNOWN_INSIDE);
    assert_contains(read_raw(waiter), "\"state\":\"done\"");
}

DAEMON_TEST(recovery, a_job_that_no_longer_fits_after_a_restart_fails, WORDS("--backend", "cpu"))
{
    const int64_t job = submit("{'kind':'life','width':4096,'generations':1e15}");
    daemon_stop();
    daemon_start(WORDS("--backend", "cpu", "--host-memory", "1M"));
    assert_text(string_at(await_end(job), "error.code"), "out_of_memory");
}
