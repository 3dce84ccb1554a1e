#include "protocol/base/memory.h"
#include "tests/bench/baselines.h"
#include "tests/bench/report.h"

#include <math.h>
#include <string.h>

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

static const char THREE_DEMES[] =
    "'kind':'population','sites':1e8,'mutation_rate':1e-8,'sample':20,'seed':1,'demes':{'time_units':'"
    "generations',"
    "'defaults':{'epoch':{'start_size':5000}},'migrations':[{'demes':['a','b','c'],'rate':1e-4}],'demes':["
    "{'name':'a'},{'name':'b','ancestors':['a'],'start_time':4000},{'name':'c','ancestors':['b'],'start_time'"
    ":2000}]}";

static const char DFE_WITH_GROWTH[] =
    "'kind':'population','sites':1e8,'mutation_rate':1e-8,'size':'10000 * 10^(t / 2000)','generations':2000,"
    "'dfe':{'type':'gamma','mean':-0.01,'shape':0.2},'sample':200,'seed':1";

static const char STRONG_SELECTION[] =
    "'kind':'population','sites':2e9,'mutation_rate':1e-8,'size':10000,'generations':200,'selection':-0.05,"
    "'dominance':0.1,'seed':1";

static const char WITH_ALL_FILES[] =
    "'kind':'population','sites':4e8,'mutation_rate':1e-9,'size':1e5,'generations':100,'record':[10,50,100],"
    "'files':['counts.npy','selection.npy','trajectories.npy'],'seed':1";

#define ISOLATED_DEMES                                                                                     \
    "'kind':'population','sites':1e8,'mutation_rate':1e-8,'seed':1,'demes':{'time_units':'generations',"   \
    "'defaults':{'epoch':{'start_size':1000}},'demes':[{'name':'a'},{'name':'b','ancestors':['a'],'start_" \
    "time':%d}]}"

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

/* Each cell of a drawn sample is a sum of independent trials, whose variance is at most its mean. */
static bool scatters_about(const json_t *drawn, const json_t *expected)
{
    const json_t *const means = at(expected, "result.spectrum");
    bool fits = json_array_size(means) > 0;
    for (size_t cell = 0; cell < json_array_size(means); cell++) {
        const double mean = json_number_value(json_array_get(means, cell));
        const double count = json_number_value(json_array_get(at(drawn, "result.spectrum"), cell));
        fits = fits && fabs(count - mean) <= 5 * sqrt(mean) + 5;
    }
    return fits;
}

static void bench_expected(const char *name, const char *spec, bool against_compute_alone)
{
    const json_t *const drawn = best_run(spec, against_compute_alone ? 1 : RUNS);
    const json_t *const job = best_run(text_of("%s,'expected':true", spec), RUNS);
    const double plain_ms =
        against_compute_alone ? number_at(job, "timings.compute_ms") : whole_milliseconds(drawn);
    report_row((row){name, "ms", whole_milliseconds(job),
                     against_compute_alone ? "its compute" : "a drawn sample", plain_ms, 1.5 * plain_ms, true,
                     scatters_about(drawn, job)});
}

/* Ten times the generations may take ten times as long, and half as much again. */
static void bench_isolation(void)
{
    const json_t *const shorter = best_run(text_of(ISOLATED_DEMES, 30000), 1);
    const json_t *const job = best_run(text_of(ISOLATED_DEMES, 300000), 1);

    /* Each deme fixes mu L mutations a generation. */
    const double differences = number_at(job, "result.mutations") - number_at(shorter, "result.mutations");
    report_row((row){"two isolated demes, 300,000 generations", "ms", whole_milliseconds(job), "10 x 30,000",
                     10 * whole_milliseconds(shorter), 15 * whole_milliseconds(shorter), true,
                     fabs(differences / (2 * 270000) - 1) < 0.01});
}

static void bench_strong_selection(void)
{
    const json_t *const job = best_run(STRONG_SELECTION, RUNS);
    report_row((row){"strong selection", "draws/s", number_at(job, "work.per_second"),
                     .answer_is_right = agrees_with_cpu(STRONG_SELECTION, job)});
}

static void bench_mutation_files(void)
{
    const json_t *const job = best_run(WITH_ALL_FILES, 2);
    const json_t *const on_cpu = best_run(text_of("%s,'backend':'cpu'", WITH_ALL_FILES), 1);
    const json_t *const files = at(job, "files");
    bool are_equal = json_array_size(files) == 3;
    for (size_t i = 0; i < json_array_size(files); i++) {
        const char *const name = string_at(json_array_get(files, i), "name");
        const blob ours = get_file(integer_at(job, "id"), name);
        const blob theirs = get_file(integer_at(on_cpu, "id"), name);
        are_equal =
            are_equal && ours.length == theirs.length && memcmp(ours.bytes, theirs.bytes, ours.length) == 0;
    }
    report_row((row){"2e6 mutations, three records and all .npy files", "ms", whole_milliseconds(job),
                     .less_is_better = true, .answer_is_right = are_equal});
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

    bench_expected("three demes of 5,000, expected", THREE_DEMES, false);
    bench_expected("a gamma DFE with growth, expected", DFE_WITH_GROWTH, true);
    bench_isolation();
    bench_strong_selection();
    bench_mutation_files();
}
