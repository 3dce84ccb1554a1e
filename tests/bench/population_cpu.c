/* GO Fish's speed test on one core, beside a scalar loop that follows one mutation at a time. */
#include "protocol/base/clock.h"
#include "tests/bench/report.h"
#include "tests/support/plain_population.h"

#include <math.h>

enum {
    RUNS = 3,
    CHROMOSOMES = 200000,
    GENERATIONS = 1000,
    THETA = 8000,
    BASELINE_THETA = THETA / 10
};

/* The start has theta / i mutations with i copies, and theta / 2 are born in each generation. */
static double scalar_draws_a_second(void)
{
    plain_deme deme = {.seed = 1, .chromosomes = CHROMOSOMES, .generations = GENERATIONS};
    const double started = clock_seconds();
    uint32_t index = 0;
    double due = 0;
    for (int32_t copies = 1; copies < CHROMOSOMES; copies++) {
        for (due += (double)BASELINE_THETA / copies; index < due; index++) {
            plain_follow(&deme, 0, index, copies);
        }
    }
    for (uint32_t birth = 1; birth <= GENERATIONS; birth++) {
        for (index = 0; index < BASELINE_THETA / 2; index++) {
            plain_follow(&deme, birth, index, 1);
        }
    }
    return (double)deme.draws / (clock_seconds() - started);
}

void bench_population_on_cpu(void)
{
    const json_t *const job =
        best_run(text_of("'kind':'population','size':%d,'inbreeding':1,'mutation_rate':1e-9,'sites':%g,"
                         "'generations':%d,'seed':1",
                         CHROMOSOMES, THETA / (2e-9 * CHROMOSOMES), GENERATIONS),
                 RUNS);
    const double by_fisher = THETA * (log(CHROMOSOMES) + 0.6775);
    const double baseline = scalar_draws_a_second();
    report_row((row){"GO Fish's speed test, 2e7 sites", "draws/s",
                     1e3 * number_at(job, "work.count") / whole_milliseconds(job), "a scalar loop", baseline,
                     3 * baseline, false,
                     fabs(number_at(job, "result.mutations") - by_fisher) < 5 * sqrt(by_fisher)});
}
