#include "protocol/base/memory.h"
#include "tests/bench/baselines.h"
#include "tests/bench/report.h"

#include <math.h>

enum {
    RUNS = 5,
    CHROMOSOMES = 200000,
    GENERATIONS = 1000
};

static const double MUTATION_RATE = 1e-9;

/* With more, the CPU back end would take too long, so theory alone checks the speed test. */
static const double MAX_CHECKED_SITES = 4e8;

/* GO Fish's two-deme example for dadi. */
static const char TWO_DEMES[] =
    "'kind':'population','sites':2e9,'mutation_rate':1e-9,'selection':-2e-4,'sample':{'pop1':1001},'seed':1,"
    "'demes':{'time_units':'generations','migrations':[{'demes':['pop0','pop1'],'rate':5e-5}],'demes':["
    "{'name':'pop0','epochs':[{'start_size':10000,'end_time':1000},{'start_size':20000}]},"
    "{'name':'pop1','ancestors':['pop0'],'start_time':900,'epochs':[{'start_size':500,'end_size':50000}]}]}";

static bool agrees_with_cpu(const char *spec, const json_t *job)
{
    return json_equal(at(job, "result"), at(best_run(text_of("%s,'backend':'cpu'", spec), 1), "result"));
}

/* By Fisher's count, theta (log M + 0.6775) neutral mutations segregate. */
static bool is_stationary(double mutations, double sites, double slack)
{
    const double expected = 2 * CHROMOSOMES * MUTATION_RATE * sites * (log(CHROMOSOMES) + 0.6775);
    return fabs(mutations - expected) < 5 * sqrt(expected) + slack * expected;
}

static char *speed_test(double sites, const char *size)
{
    return text_of("'kind':'population','size':'%s','inbreeding':1,'mutation_rate':%g,'sites':%g,'"
                   "generations':%d,'seed':1",
                   size, MUTATION_RATE, sites, GENERATIONS);
}

static void bench_speed_test(double sites, double go_fish_ms, double floor_ms)
{
    const char *const spec = speed_test(sites, text_of("%d", CHROMOSOMES));
    const json_t *const job = best_run(spec, RUNS);
    row measured = {text_of("GO Fish's speed test, %g sites", sites),
                    "ms",
                    whole_milliseconds(job),
                    "GO Fish (quoted)",
                    go_fish_ms,
                    floor_ms,
                    true,
                    is_stationary(number_at(job, "result.mutations"), sites, 0.001) &&
                        (sites > MAX_CHECKED_SITES || agrees_with_cpu(spec, job))};
    report_row(measured);

    const baseline plain =
        baseline_launch_a_generation(CHROMOSOMES, CHROMOSOMES * MUTATION_RATE * sites, GENERATIONS);
    measured.work = "  the same";
    measured.baseline_name = "a launch a generation";
    measured.baseline_figure = 1e3 * plain.seconds;
    measured.answer_is_right = measured.answer_is_right && is_stationary((double)plain.answer, sites, 0.02);
    report_row(measured);
}

/* A real model may cost at most twice the floor of the neutral, constant one. */
static void bench_variant(const char *name, const char *size, const char *more)
{
    const char *const spec = text_of("%s%s", speed_test(4e8, size), more);
    const json_t *const job = best_run(spec, RUNS);
    report_row((row){text_of("4e8 sites, %s", name), "ms", whole_milliseconds(job), .floor = 16,
                     .less_is_better = true, .answer_is_right = agrees_with_cpu(spec, job)});
}

void bench_population(void)
{
    bench_speed_test(4e8, 57, 8);
    bench_speed_test(2e7, 12.2, 2.5);
    bench_speed_test(2e9, 306, 35);

    const json_t *const job = best_run(TWO_DEMES, RUNS);
    report_row((row){"GO Fish's two-deme example", "ms", whole_milliseconds(job), "GO Fish (quoted)", 106, 35,
                     true, agrees_with_cpu(TWO_DEMES, job)});

    bench_variant("size changing", "2e5 + 1e4 * sin(t / 50)", "");
    bench_variant("size changing, selection", "2e5 + 1e4 * sin(t / 50)", ",'selection':-1e-6");
}
