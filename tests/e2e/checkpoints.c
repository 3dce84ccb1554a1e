/* Checkpoints that cannot be written, or are another build's. */
#include "tests/e2e/e2e.h"

#include <stdlib.h>
#include <sys/resource.h>

static void assert_one_warning(const json_t *job, const char *code, const char *part)
{
    assert_count(json_array_size(at(job, "warnings")), 1);
    assert_text(string_at(job, "warnings.0.code"), code);
    assert_contains(string_at(job, "warnings.0.detail"), part);
}

static void refuse_workers_writes(void)
{
    cr_assert(prlimit(worker_pid(), RLIMIT_FSIZE, &(struct rlimit){10, RLIM_INFINITY}, NULL) == 0);
}

static int count_failures(void)
{
    static const char SAMPLE[] = "\ngpusim_checkpoint_failures_total ";
    return (int)strtol(strstr(ask(GET, "/metrics").body.bytes, SAMPLE) + strlen(SAMPLE), NULL, 10);
}

DAEMON_TEST(checkpoints, a_failure_shows_on_the_running_job_in_the_log_and_in_a_metric,
            WORDS("--checkpoint-interval", "0.1"))
{
    assert_count(count_failures(), 0);
    refuse_workers_writes();
    const int64_t id = submit(ENDLESS);
    while (count_failures() < 2) {
        pause_briefly("two failures");
    }
    assert_state(get_job(id), "running");
    assert_one_warning(get_job(id), "checkpoint_failed", "File too large");
    assert_one_warning(cancel(id), "checkpoint_failed", "File too large");
    assert_contains(daemon_signal(SIGTERM).err, "job=1 warning=checkpoint_failed");
    daemon_start(NO_FLAGS);
}

DAEMON_TEST(checkpoints, a_failure_at_a_stop_stays_on_the_job_to_its_end,
            WORDS("--checkpoint-interval", "9999"))
{
    refuse_workers_writes();
    const int64_t id = submit(ENDLESS);
    await_progress(id);
    daemon_stop();
    daemon_start(NO_FLAGS);
    assert_one_warning(await_progress(id), "checkpoint_failed", "File too large");
    assert_one_warning(cancel(id), "checkpoint_failed", "File too large");
}

/* The faulty worker is another build of the same version, with the same `pi`. */
DAEMON_TEST(checkpoints, another_build_starts_the_job_again, NO_FLAGS)
{
    const int64_t id = submit(ENDLESS);
    await_progress(id);
    daemon_stop();
    daemon_start(WORDS("--worker", built("gpusim-faulty-worker")));
    const double saved = number_at(get_job(id), "progress");
    while (number_at(get_job(id), "progress") == saved) {
        pause_briefly("the job's progress");
    }
    assert_one_warning(cancel(id), "checkpoint_lost", "another build");
}
