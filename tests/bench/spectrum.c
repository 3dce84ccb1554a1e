/* One spectrum at a time. tests/bench/fit.c has those of a search. */
#include "tests/bench/report.h"
#include "tests/support/moments.h"

#include <math.h>

enum {
    RUNS = 5
};

static const char TWO_DEMES[] =
    "{time_units: generations, demes: ["
    "{name: a, epochs: [{start_size: 10000, end_time: 6157}, {start_size: 17950}]},"
    "{name: b, ancestors: [a], start_time: 6157, epochs: [{start_size: 4228}]}],"
    "migrations: [{demes: [a, b], rate: 7.8e-5}]}";

/* Each deme's pi is the middle cell of a sample of two, which the equations of the moments give exactly. */
static bool has_exact_diversity(const json_t *job, const moments *exact, double tolerance)
{
    const json_t *const names = at(job, "result.sampled");
    bool is_right = number_at(job, "result.error") <= tolerance;
    for (size_t deme = 0; deme < json_array_size(names); deme++) {
        int chromosomes[MOMENT_DEMES] = {0};
        chromosomes[deme] = 2;
        const char *const name = json_string_value(json_array_get(names, deme));
        const double found = number_at(job, text_of("result.statistics.%s.pi", name));
        is_right = is_right && fabs(found / moments_spectrum(exact, chromosomes)[1] - 1) < tolerance / 10;
    }
    return is_right;
}

static void bench_model(row measured, const char *model, int chromosomes, moments exact, double tolerance)
{
    const json_t *const job =
        best_run(text_of("'kind':'spectrum','sites':1e8,'mutation_rate':1e-8,'sample':%d,'demes':'%s'",
                         chromosomes, model),
                 RUNS);
    measured.unit = "ms";
    measured.figure = number_at(job, "timings.setup_ms") + number_at(job, "timings.compute_ms");
    measured.less_is_better = true;
    measured.answer_is_right = has_exact_diversity(job, &exact, tolerance);
    report_row(measured);
}

static void bench_files_of_model(const char *name, const char *model, int chromosomes, moments exact,
                                 double tolerance)
{
    const json_t *const job = best_run(
        text_of(
            "'kind':'spectrum','sites':1e8,'mutation_rate':1e-8,'sample':%d,'demes':'%s','files':['default']",
            chromosomes, model),
        2);
    report_row((row){name, "ms", whole_milliseconds(job), .less_is_better = true,
                     .answer_is_right = has_exact_diversity(job, &exact, tolerance)});
}

void bench_spectrum(void)
{
    moments two = moments_at_equilibrium(2, 2, 10000);
    moments_copy(&two, 1, 0);
    moments_evolve(&two, (moment_epoch){6157, {17950, 4228}, .migration = {{0, 7.8e-5}, {7.8e-5}}});
    bench_model(
        (row){"two demes of 20 with migration", .baseline_name = "dadi, one core (quoted)", 60, .floor = 10},
        TWO_DEMES, 20, two, 0.005);
    bench_model((row){"out of Africa, three demes of 20", .baseline_name = "dadi, one core (quoted)", 500,
                      .floor = 60},
                OUT_OF_AFRICA, 20, moments_out_of_africa(3, 2), 0.02);
    bench_model(
        (row){"five demes of 5 with migration", .baseline_name = "momi3 (published)", 9000, .floor = 2000},
        FIVE_DEMES, 5, moments_out_of_africa(5, 2), 0.05);
    bench_files_of_model("two demes of 1,000, with the usual files", TWO_DEMES, 1000, two, 0.005);

    moments one = moments_at_equilibrium(1, 2, 1e4);
    moments_evolve(&one, (moment_epoch){400, {1e4}, .end_sizes = {1e6}});
    bench_model((row){.work = "10,000 chromosomes after growth"},
                "{time_units: generations, demes: [{name: a, epochs: [{start_size: 1e4, end_time: 400}, "
                "{end_size: 1e6}]}]}",
                10000, one, 0.0005);
}
