#include "protocol/clock.h"
#include "tests/bench/report.h"

#include <stdlib.h>

#define SMALL_JOB "{'kind':'pi','samples':1e6,'seed':1}"

enum {
    ROUND_TRIPS = 501,
    OWN_PROCESSES = 3
};

static int compare_reals(const void *one, const void *other)
{
    return (*(const double *)one > *(const double *)other) - (*(const double *)one < *(const double *)other);
}

static double median_ms(double *seconds, size_t count)
{
    qsort(seconds, count, sizeof *seconds, compare_reals);
    return 1e3 * seconds[count / 2];
}

void bench_daemon(void)
{
    const char *const spec = write_scratch("small.json", blob_of(json_text_of(SMALL_JOB)));
    const json_t *expected = NULL;
    double alone[OWN_PROCESSES];
    for (int i = 0; i < OWN_PROCESSES; i++) {
        const double began = clock_seconds();
        const ending ended = process_finish(
            process_start(built("gpusim-worker"), WORDS("run", spec, scratch_path("out")), NULL));
        alone[i] = clock_seconds() - began;
        expected = at(parsed(ended.out), "result");
    }

    double trips[ROUND_TRIPS];
    bool right = true;
    for (int i = 0; i < ROUND_TRIPS; i++) {
        const double began = clock_seconds();
        const json_t *const job = run_to_end(SMALL_JOB);
        trips[i] = clock_seconds() - began;
        right = right && json_equal(at(job, "result"), expected);
    }
    report_row((row){"pi 1e6, submission to result, median", "ms", median_ms(trips, ROUND_TRIPS),
                     "a process of its own", median_ms(alone, OWN_PROCESSES), 3, .less_is_better = true,
                     .answer_is_right = right});
}
