/* What a small job costs on an otherwise idle daemon. */
#include "protocol/base/clock.h"
#include "tests/bench/report.h"
#include "tests/support/caller.h"

#include <signal.h>
#include <stdatomic.h>

enum {
    ROUND_TRIPS = 501,
    CLIENTS = 32
};

static const double THROUGHPUT_SECONDS = 2;

typedef struct {
    double deadline;
    const json_t *expected;
    atomic_bool was_wrong;
} throughput_test;

static bool run_small_job(caller *client, int64_t number, void *context)
{
    (void)number;
    throughput_test *const shared = context;
    if (clock_seconds() > shared->deadline) {
        return false;
    }
    const json_t *const job = caller_ask(client, "POST", SMALL_JOB, "/v1/jobs?wait=600");
    if (!json_equal(at(job, "result"), shared->expected)) {
        shared->was_wrong = true;
    }
    return true;
}

static void measure_throughput(const json_t *expected)
{
    const int64_t done_before = integer_at(get_status(), "jobs.done");
    const double began = clock_seconds();
    throughput_test shared = {.deadline = began + THROUGHPUT_SECONDS, .expected = expected};
    const int64_t finished = run_in_parallel(CLIENTS, run_small_job, &shared);
    const double seconds = clock_seconds() - began;

    /* Only what is on disk is counted after this. */
    daemon_signal(SIGKILL);
    daemon_start(NO_FLAGS);
    const bool all_kept = integer_at(get_status(), "jobs.done") == done_before + finished;
    report_row((row){"pi 1e6, 32 clients, each job on disk", "jobs/s", (double)finished / seconds,
                     .floor = 2000, .answer_is_right = all_kept && !shared.was_wrong});
}

void bench_daemon(void)
{
    const char *const spec = write_scratch("small.json", blob_of(json_text_of(SMALL_JOB)));
    const double started = clock_seconds();
    const ending alone =
        process_finish(process_start(built("gpusim-worker"), WORDS("run", spec, scratch_path("out")), NULL));
    const double alone_ms = 1e3 * (clock_seconds() - started);
    const json_t *const expected = at(parsed(alone.out), "result");

    double trips[ROUND_TRIPS];
    bool right = true;
    for (int i = 0; i < ROUND_TRIPS; i++) {
        const double began = clock_seconds();
        const json_t *const job = run_to_end(SMALL_JOB);
        trips[i] = clock_seconds() - began;
        right = right && json_equal(at(job, "result"), expected);
    }
    report_row((row){"pi 1e6, submission to result, median", "ms", quantile_ms(trips, ROUND_TRIPS, 0.5),
                     "a process of its own", alone_ms, 3, .less_is_better = true, .answer_is_right = right});
    measure_throughput(expected);
}
