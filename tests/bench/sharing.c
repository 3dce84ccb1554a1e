/* What one user gets while others keep the device busy. */
#include "protocol/base/clock.h"
#include "tests/bench/report.h"
#include "tests/support/caller.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

enum {
    LONG_KINDS = 3,
    LONG_JOBS = 3 * LONG_KINDS, /* more than there are streams */
    MAX_TRIPS = 1000,
    MAX_GAP_MICROSECONDS = 3000,
    HEAVY_USERS_JOBS = 50,
    SHARING_SECONDS = 3
};

static const double MAX_TRIP_SECONDS = 8;

typedef struct {
    caller *client;
    int64_t jobs[HEAVY_USERS_JOBS];
    int count;
} user;

static void fill_device(int64_t ids[LONG_JOBS], bool on_gpu)
{
    const char *const specs[LONG_KINDS] = {
        text_of("{'kind':'life','width':%d,'generations':1e12,'files':[]}", on_gpu ? 65536 : 4096),
        ENDLESS,
        text_of("{'kind':'relax','cells':%d,'rhs':'cos(pi*x)*cos(pi*y)','method':'jacobi','iterations':1e9,"
                "'files':[]}",
                on_gpu ? 16384 : 1024),
    };
    for (int i = 0; i < LONG_JOBS; i++) {
        ids[i] = submit(specs[i % LONG_KINDS]);
    }
    for (int i = 0; i < LONG_KINDS; i++) {
        await_progress(ids[i]);
    }
}

static void measure_small_among_long(void)
{
    const json_t *const alone = run_to_end(SMALL_JOB);
    const bool on_gpu = strcmp(string_at(alone, "device.backend"), "cuda") == 0;
    int64_t long_jobs[LONG_JOBS];
    fill_device(long_jobs, on_gpu);

    double trips[MAX_TRIPS];
    size_t count = 0;
    bool right = true;
    const double deadline = clock_seconds() + MAX_TRIP_SECONDS;
    while (count < MAX_TRIPS && clock_seconds() < deadline) {
        /* So that arrivals do not fall into step with the long jobs' slices. */
        usleep((useconds_t)random_between(0, MAX_GAP_MICROSECONDS));
        const double began = clock_seconds();
        const json_t *const job = run_to_end(SMALL_JOB);
        trips[count++] = clock_seconds() - began;
        right = right && json_equal(at(job, "result"), at(alone, "result"));
    }
    for (int i = LONG_JOBS - 1; i >= 0; i--) {
        cancel(long_jobs[i]);
        const bool lasted = strcmp(string_at(await_end(long_jobs[i]), "state"), "cancelled") == 0;
        right = right && lasted;
    }
    report_row((row){"pi 1e6 among long jobs, median", "ms", quantile_ms(trips, count, 0.5),
                     .less_is_better = true, .answer_is_right = right});
    report_row((row){"pi 1e6 among long jobs, 99th percentile", "ms", quantile_ms(trips, count, 0.99),
                     .floor = on_gpu ? 50 : 0, .less_is_better = true, .answer_is_right = right});
}

static user user_with_jobs(const char *name, int count)
{
    const char *const url = text_of("unix:%s", scratch_path("socket"));
    const ending made = process_finish(
        process_start(built("gpusimctl"), WORDS("--url", url, "token", "create", "--user", name), NULL));
    if (made.status != 0) {
        give_up("%s", made.err);
    }
    made.out[strcspn(made.out, "\n")] = '\0';
    user self = {.client = caller_open(made.out), .count = count};
    for (int i = 0; i < count; i++) {
        self.jobs[i] = integer_at(caller_ask(self.client, "POST", ENDLESS, "/v1/jobs"), "id");
    }
    return self;
}

static const json_t *job_of(const user *owner, int index)
{
    return caller_ask(owner->client, "GET", NULL, "/v1/jobs/%" PRId64, owner->jobs[index]);
}

/* The jobs are all alike, so this is in proportion to the user's device time. */
static double progress_of(const user *owner)
{
    double sum = 0;
    for (int i = 0; i < owner->count; i++) {
        sum += number_at(job_of(owner, i), "progress");
    }
    return sum;
}

static void measure_shares(void)
{
    daemon_stop();
    daemon_start(WORDS("--socket", scratch_path("socket"), "--turn", "1"));

    /* The heavy user comes first, and so has the streams. */
    const user heavy = user_with_jobs("heavy", HEAVY_USERS_JOBS);
    const user light = user_with_jobs("light", 1);
    while (progress_of(&light) == 0) {
        pause_briefly("the light user's turn");
    }
    sleep(1);
    const double light_before = progress_of(&light);
    const double heavy_before = progress_of(&heavy);
    sleep(SHARING_SECONDS);
    const double light_gain = progress_of(&light) - light_before;
    const double heavy_gain = progress_of(&heavy) - heavy_before;

    const double share = 100 * light_gain / (light_gain + heavy_gain);
    const bool right = integer_at(get_status(), "jobs.failed") == 0 &&
                       strcmp(string_at(job_of(&light, 0), "user"), "light") == 0 &&
                       strcmp(string_at(job_of(&heavy, 0), "user"), "heavy") == 0;
    report_row((row){text_of("1 job beside 50: %.1f%%, off half by", share), "points", fabs(share - 50),
                     .floor = 5, .less_is_better = true, .answer_is_right = right});
    caller_close(light.client);
    caller_close(heavy.client);
}

void bench_sharing(void)
{
    measure_small_among_long();
    measure_shares();
}
